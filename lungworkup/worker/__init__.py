"""The warm child process that runs the core for Slicer, which must not import torch itself.

The action "nodules.outline" is the function `outline(scan, job)` of this package's module `nodules`.
"""

import json
import logging
import sys
import traceback
from dataclasses import asdict
from importlib import import_module
from logging.handlers import BufferingHandler

from lungworkup.images.errors import SegmentChoiceError
from lungworkup.images.scan import Scan
from lungworkup.runtime.loading import claim_process, quick_import
from lungworkup.schema import jobs
from lungworkup.schema.errors import InputError, NoNoduleError
from lungworkup.worker.packing import scan_from

MOST_WARNINGS = 100


class Worker:
    _scan: Scan | None = None

    def answer(self, job: jobs.Job) -> jobs.Reply:
        """Run a job, and add to its reply what the core warned of meanwhile."""
        logger, warnings = logging.getLogger("lungworkup"), BufferingHandler(MOST_WARNINGS)
        logger.addHandler(warnings)
        try:
            reply = self._run(job)
        finally:
            logger.removeHandler(warnings)
        if warnings.buffer:
            reply["warnings"] = [record.getMessage() for record in warnings.buffer]
        return reply

    def _run(self, job: jobs.Job) -> jobs.Reply:
        reply: jobs.Reply = {}
        try:
            if "scan" in job:
                self._scan = scan_from(job["scan"])
                reply["header"] = asdict(self._scan.header)
            module, function = job["action"].split(".")
            with quick_import():
                action = getattr(import_module(f"{__name__}.{module}"), function)
            reply |= action(self._scan, job)
        except SegmentChoiceError as error:
            reply |= {"error": "segment choice", "message": error.worded(str), "result": error.names}
        except InputError as error:
            reply |= {
                "error": "no nodule" if isinstance(error, NoNoduleError) else "input",
                "message": error.worded(str),
            }
        except Exception as error:  # the next job may well work
            traceback.print_exc()
            reply |= {"error": "fault", "message": f"{type(error).__name__}: {error}"}
        return reply


def main() -> None:
    """Answer jobs until the input closes, so that the worker cannot outlive Slicer."""
    claim_process()
    worker = Worker()
    for line in sys.stdin.buffer:
        reply = json.dumps(worker.answer(json.loads(line)))
        print(f"\n{jobs.REPLY_MARK}{reply}", flush=True)
