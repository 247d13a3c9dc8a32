"""The CT work-up of lung cancer. Start with `measure_nodules`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lungworkup.schema.errors import InputError, NoNoduleError
from lungworkup.schema.version import __version__

if TYPE_CHECKING:
    from lungworkup.case import measure_nodules
    from lungworkup.features import extract_radiomics
    from lungworkup.images.read import read_ct
    from lungworkup.training.segmenter import train_segmenter


__all__ = [
    "InputError",
    "NoNoduleError",
    "__version__",
    "extract_radiomics",
    "measure_nodules",
    "read_ct",
    "train_segmenter",
]

# Imported on first use: Slicer loads this package for its schema, and must not get torch with it.
_HOMES = {
    "extract_radiomics": "features",
    "measure_nodules": "case",
    "read_ct": "images.read",
    "train_segmenter": "training.segmenter",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lungworkup' has no attribute '{name}'")
    return getattr(import_module(f"lungworkup.{_HOMES[name]}"), name)
