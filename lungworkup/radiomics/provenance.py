"""What a table records of how its values came about, under PyRadiomics' names where it has them."""

import json
import platform
from functools import cache
from importlib.metadata import version

import SimpleITK as sitk

from lungworkup.radiomics.settings import Settings
from lungworkup.schema.version import __version__

LIBRARIES = {"Numpy": "numpy", "SciPy": "scipy", "PyWavelet": "PyWavelets", "ScikitImage": "scikit-image"}


def provenance(image: sitk.Image, settings: Settings, engine: str) -> dict[str, object]:
    return {
        **_versions(),
        "Configuration_Engine": engine,
        # JSON is YAML, so this cell is a parameter file.
        "Configuration_Parameters": json.dumps(settings.as_parameters()),
        "Image-original_Spacing": image.GetSpacing(),
        "Image-original_Size": image.GetSize(),
        "Image-original_Direction": image.GetDirection(),
    }


@cache
def _versions() -> dict[str, str]:
    versions = {
        "LungWorkup": __version__,
        "Python": platform.python_version(),
        "SimpleITK": sitk.Version.VersionString(),
        **{name: version(package) for name, package in LIBRARIES.items()},
    }
    return {f"Versions_{name}": number for name, number in versions.items()}
