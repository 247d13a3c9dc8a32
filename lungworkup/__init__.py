"""The CT work-up of lung cancer. Research software, not a medical device.

Start with `measure_nodules`. Scans and masks are files or SimpleITK images, tables are files or pandas DataFrames, and
points are LPS millimetres. Bad input raises `InputError`.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from lungworkup.schema.errors import InputError, NoNoduleError
from lungworkup.schema.version import __version__

if TYPE_CHECKING:
    from lungworkup.batch.run import run_batch
    from lungworkup.board.api import full_workup
    from lungworkup.bone.search import find_bone_lesions
    from lungworkup.bone.training.train import train_bone
    from lungworkup.evaluation.evaluate import evaluate
    from lungworkup.follow_up.compare import compare_scans
    from lungworkup.images.read import read_ct
    from lungworkup.images.scan import Scan
    from lungworkup.nodule.measure import Nodule
    from lungworkup.nodule.search import find_nodules
    from lungworkup.nodule.training.detector import train_detector
    from lungworkup.nodule.training.segmenter import train_segmenter
    from lungworkup.radiomics.extract import extract_radiomics
    from lungworkup.reader_study.analysis import analyse_reader_study
    from lungworkup.reader_study.create import create_reader_study
    from lungworkup.risk.fusion.training.recalibrate import recalibrate
    from lungworkup.risk.fusion.training.train import train_fusion
    from lungworkup.risk.invasiveness.training.train import train_invasiveness
    from lungworkup.risk.validation.predict import predict
    from lungworkup.runtime.progress import progress_to
    from lungworkup.workup.api import measure_nodules

# By default, the threads of torch and numpy spin while they wait. On a busy machine they then take the core from the
# thread that they wait for. Both read these when they are loaded.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "10")

__all__ = [
    "InputError",
    "NoNoduleError",
    "Nodule",
    "Scan",
    "__version__",
    "analyse_reader_study",
    "compare_scans",
    "create_reader_study",
    "evaluate",
    "extract_radiomics",
    "find_bone_lesions",
    "find_nodules",
    "full_workup",
    "measure_nodules",
    "predict",
    "progress_to",
    "read_ct",
    "recalibrate",
    "run_batch",
    "train_bone",
    "train_detector",
    "train_fusion",
    "train_invasiveness",
    "train_segmenter",
]

# Imported on first use: Slicer loads this package for its schema, and must not get torch with it.
_HOMES = {
    "Nodule": "nodule.measure",
    "Scan": "images.scan",
    "analyse_reader_study": "reader_study.analysis",
    "compare_scans": "follow_up.compare",
    "create_reader_study": "reader_study.create",
    "evaluate": "evaluation.evaluate",
    "extract_radiomics": "radiomics.extract",
    "find_bone_lesions": "bone.search",
    "find_nodules": "nodule.search",
    "full_workup": "board.api",
    "measure_nodules": "workup.api",
    "predict": "risk.validation.predict",
    "progress_to": "runtime.progress",
    "read_ct": "images.read",
    "recalibrate": "risk.fusion.training.recalibrate",
    "run_batch": "batch.run",
    "train_bone": "bone.training.train",
    "train_detector": "nodule.training.detector",
    "train_fusion": "risk.fusion.training.train",
    "train_invasiveness": "risk.invasiveness.training.train",
    "train_segmenter": "nodule.training.segmenter",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lungworkup' has no attribute '{name}'")
    return getattr(import_module(f"lungworkup.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
