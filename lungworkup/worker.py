"""The warm child process that runs the core for Slicer, which must not import torch itself."""

import json
import sys
import traceback
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from lungworkup.anatomy.lungs import lungs_of
from lungworkup.case import clicked_segment, warm_up, with_pleura
from lungworkup.features import extract_radiomics
from lungworkup.images.dicom_series import check_modality, header_of, read_headers
from lungworkup.images.masks import Segment, nodules_in, paint
from lungworkup.images.scan import Header, Scan
from lungworkup.images.volume import Volume
from lungworkup.nodule.measure import Nodule, measure
from lungworkup.pleura.proposal import propose
from lungworkup.report.folder import write_results
from lungworkup.schema import jobs
from lungworkup.schema.errors import InputError, NoNoduleError
from lungworkup.schema.pleura import PleuralFindings, check_reading


class Worker:
    _scan: Scan
    _last_proposal: tuple[object, PleuralFindings] | None = None

    def answer(self, job: jobs.Job) -> jobs.Reply:
        reply: jobs.Reply = {}
        try:
            if "scan" in job:
                self._open(job["scan"])
                reply["header"] = asdict(self._scan.header)
            if job["action"] == "radiomics":
                reply["features"] = self._features(job)
            else:
                reply["nodules"] = [self._packed_nodule(nodule) for nodule in self._run(job)]
        except InputError as error:
            reply |= {"error": "no nodule" if isinstance(error, NoNoduleError) else "input", "message": str(error)}
        except Exception as error:  # the next job may well work
            traceback.print_exc()
            reply |= {"error": "fault", "message": f"{type(error).__name__}: {error}"}
        return reply

    def _open(self, data: jobs.ScanData) -> None:
        if data["header"]:
            header = Header(**data["header"])
        else:
            images = read_headers(map(Path, data["dicom_files"]))
            check_modality(images, "The volume")
            header = header_of(images) if images else Header()
        volume = Volume(np.load(data["array_file"]), np.array(data["affine"]))
        self._scan = Scan(volume, header, name="The volume")

    def _run(self, job: jobs.Job) -> list[Nodule]:
        if job["action"] == "prepare":
            if "model" in job:
                warm_up(job["model"])
            else:
                lungs_of(self._scan)
            return []
        segments = [_segment(packed) for packed in job.get("segments", [])]
        if job["action"] == "outline":
            segments = [clicked_segment(self._scan, job["point"], "", job.get("model"))]
        elif job["action"] == "adopt":
            segments = [nodule for segment in segments for nodule in nodules_in(segment, self._scan.hu)]
        nodules = [measure(self._scan, segment, job["solid_threshold_hu"]) for segment in segments]
        if job["action"] in ("pleura", "write"):
            nodules = [self._with_pleura(*pair) for pair in zip(nodules, job["segments"], strict=True)]
        if job["action"] == "write":
            write_results(self._scan, nodules, Path(job["out"]), title=job["title"])
        return nodules

    def _with_pleura(self, nodule: Nodule, packed: jobs.PackedSegment) -> Nodule:
        """The last proposal is kept, so that dragging a line or setting a sign is instant."""
        check_reading(packed["reading"])
        lobes = packed.get("lobes", [])
        inputs = [
            self._scan,
            packed["mask"],
            packed["solid"],
            nodule["solid_threshold_hu"],
            lobes,
            packed["reading"].get("fissure_points"),
        ]
        if self._last_proposal is None or self._last_proposal[0] != inputs:
            self._last_proposal = inputs, propose(self._scan, nodule.segment, [_mask(lobe) for lobe in lobes])
        return with_pleura(nodule, self._last_proposal[1])

    def _features(self, job: jobs.Job) -> list[dict[str, Any]]:
        segments = [_segment(packed) for packed in job["segments"]]
        rows = extract_radiomics(self._scan, segments, solid_threshold_hu=job["solid_threshold_hu"], **job["radiomics"])
        return [vars(row) for row in rows]

    def _packed_nodule(self, nodule: Nodule) -> jobs.Measured:
        segment = nodule.segment
        grid = self._scan.as_stored.around(segment.mask)

        def packed(mask: Volume) -> jobs.PackedMask:
            voxels = jobs.pack(paint(mask, grid).tobytes())
            return {"shape": list(grid.shape), "affine": grid.affine.tolist(), "voxels": voxels}

        return {
            "segment": {
                "name": segment.name,
                "mask": packed(segment.mask),
                "solid": packed(segment.solid) if segment.solid else None,
                "solid_found_as": segment.solid_found_as,
                "reading": segment.reading,
            },
            "findings": asdict(nodule.findings),
            "pleura": vars(nodule.pleura) if nodule.pleura else {},
        }


def _mask(packed: jobs.PackedMask) -> Volume:
    voxels = np.frombuffer(jobs.unpack(packed["voxels"]), bool)
    return Volume(voxels.reshape(packed["shape"]), np.array(packed["affine"]))


def _segment(packed: jobs.PackedSegment) -> Segment:
    solid = _mask(packed["solid"]) if packed["solid"] else None
    return Segment(packed["name"], _mask(packed["mask"]), solid, packed["solid_found_as"], packed["reading"])


def main() -> None:
    """Ends when its input closes, so it cannot outlive Slicer."""
    worker = Worker()
    for line in sys.stdin.buffer:
        reply = json.dumps(worker.answer(json.loads(line)))
        print(f"\n{jobs.REPLY_MARK}{reply}", flush=True)
