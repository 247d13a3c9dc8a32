"""PyRadiomics parameter files. Whatever is not supported is refused by name."""

import reprlib
from collections.abc import Callable, Collection, Mapping
from dataclasses import fields
from itertools import chain
from pathlib import Path
from typing import Any

import pywt

from lungworkup.images.files import existing
from lungworkup.radiomics.names import FEATURES, ON_REQUEST
from lungworkup.radiomics.settings import BSPLINE, DEFAULT, FILTER_OF, ImageType, Settings, key_of
from lungworkup.schema.errors import InputError

Parameters = str | Path | Mapping[str, Any] | None
Rule = tuple[Callable[[Any], bool], str]

MAX_FILE_BYTES, MAX_VALUES = 100_000, 10_000
LARGEST_NUMBER = 1e9
FINEST_MM = 0.01
MAX_SIGMAS, SIGMA_RANGE_MM = 20, (0.1, 100)
IMAGE_TYPES = ("Original", "LoG", "Wavelet")
INTERPOLATORS = (
    "sitkNearestNeighbor", "sitkLinear", BSPLINE, "sitkGaussian", "sitkLabelGaussian", "sitkHammingWindowedSinc",
    "sitkCosineWindowedSinc", "sitkWelchWindowedSinc", "sitkLanczosWindowedSinc", "sitkBlackmanWindowedSinc",
)  # fmt: skip


def _is_number(value: Any, kind: Any = int | float) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool) and abs(value) <= LARGEST_NUMBER


def _is_list(value: Any, lengths: Collection[int], low: float = -LARGEST_NUMBER, high: float = LARGEST_NUMBER) -> bool:
    is_sequence = isinstance(value, list | tuple) and len(value) in lengths
    return is_sequence and all(_is_number(item) and low <= item <= high for item in value)


def _one_of(*choices: str) -> Rule:
    return lambda value: value in choices, f"one of {', '.join(choices)}"


FLAG: Rule = (lambda value: isinstance(value, bool), "true or false")
POSITIVE: Rule = (lambda value: _is_number(value) and value > 0, "a number above 0")
COUNT: Rule = (lambda value: _is_number(value, int) and value > 0, "a whole number above 0")
RULES: dict[str, Rule] = {
    "bin_width": POSITIVE,
    "bin_count": COUNT,
    "voxel_array_shift": (lambda value: _is_number(value, int), "a whole number"),
    "sigma": (
        lambda value: _is_list(value, range(1, MAX_SIGMAS + 1), *SIGMA_RANGE_MM),
        f"a list of 1 to {MAX_SIGMAS} widths from {SIGMA_RANGE_MM[0]} to {SIGMA_RANGE_MM[1]} mm",
    ),
    "wavelet": (lambda value: value in pywt.wavelist(kind="discrete"), "a discrete wavelet, such as coif1"),
    "resampled_pixel_spacing": (
        lambda value: _is_list(value, [3], 0, 1000) and all(mm == 0 or mm >= FINEST_MM for mm in value),
        f"three spacings from {FINEST_MM} mm up, or 0 to keep one",
    ),
    "interpolator": _one_of(*INTERPOLATORS),
    "pad_distance": (lambda value: _is_number(value, int) and value >= 0, "a whole number of voxels"),
    "pre_crop": FLAG,
    "normalize": FLAG,
    "normalize_scale": POSITIVE,
    "remove_outliers": POSITIVE,
    "resegment_range": (lambda value: _is_list(value, [1, 2]), "a list of one or two numbers"),
    "resegment_mode": _one_of("absolute", "relative", "sigma"),
    "resegment_shape": FLAG,
    "correct_mask": FLAG,
    "additional_info": FLAG,
    "label": COUNT,
    "geometry_tolerance": POSITIVE,
}
PER_IMAGE_TYPE = [own.name for own in fields(ImageType)]
# Left empty, these are off. An empty interpolator turns resampling off.
MAY_BE_EMPTY = {"bin_count", "resampled_pixel_spacing", "interpolator", "remove_outliers", "resegment_range"}
EMPTY_IS_DEFAULT = {"geometry_tolerance", "sigma"}
# Settings that are supported only at PyRadiomics' default, which many files spell out.
ONLY_AT_DEFAULT: dict[str, list[Any]] = {
    "minimumROIDimensions": [2],
    "minimumROISize": [None, 1],
    "label_channel": [0],
    "distances": [[1], (1,)],
    "force2D": [False],
    "symmetricalGLCM": [True],
    "weightingNorm": [None],
    "gldm_a": [0],
    "start_level": [0],
    "level": [1],
}
# Settings of features, filters and modes that are refused by themselves, so that these change nothing.
WITHOUT_EFFECT = (
    "force2Ddimension", "gradientUseSpacing", "lbp2DRadius", "lbp2DSamples", "lbp2DMethod", "lbp3DLevels",
    "lbp3DIcosphereRadius", "lbp3DIcosphereSubdivision",
)  # fmt: skip


def read_settings(parameters: Parameters) -> Settings:
    """Read a parameter file, or its content. None gives the default set."""
    if parameters is None:
        return DEFAULT
    content = parameters if isinstance(parameters, Mapping) else _load(existing(parameters))
    sections = _section(content, "", ("setting", "imageType", "featureClass", "voxelSetting"))
    # voxelSetting is for feature maps. PyRadiomics too ignores it when it measures a region.
    general = _values(sections.get("setting"), "setting", RULES)
    shared = {name: general.pop(name) for name in PER_IMAGE_TYPE if name in general}
    if general.get("interpolator", BSPLINE) is None:
        general |= {"interpolator": BSPLINE, "resampled_pixel_spacing": None}
    kinds = _section(sections.get("imageType"), "imageType", IMAGE_TYPES) or {"Original": None}
    families = _section(sections.get("featureClass"), "featureClass", FEATURES) or dict.fromkeys(FEATURES)
    return Settings(
        image_types={kind: _image_type(kind, own, shared) for kind, own in kinds.items()},
        features={family: _features(family, names) for family, names in families.items()},
        **general,
    )


def _load(path: Path) -> Any:
    # Not PyYAML, whose older YAML takes 1e-4 for text.
    from ruamel.yaml import YAML, YAMLError

    if path.is_dir() or path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is not a parameter file, which is YAML of up to {MAX_FILE_BYTES:,} bytes.")
    try:
        text = path.read_bytes()
        is_too_large = _expands_too_far(YAML(typ="safe").compose(text))
        content = None if is_too_large else YAML(typ="safe").load(text)
    except (YAMLError, ValueError, TypeError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        raise InputError(f"{path} is not valid YAML{f' at line {mark.line + 1}' if mark else ''}.") from error
    if is_too_large:
        raise InputError(
            f"{path} is not a parameter file: with its aliases filled in, it has over {MAX_VALUES:,} values."
        )
    if not isinstance(content, dict):
        raise InputError(f"{path} is not a parameter file: it has no setting, imageType or featureClass.")
    return content


def _expands_too_far(root: Any) -> bool:
    """Count a YAML tree's nodes, an alias each time it is used. Nested merges can stand for billions in a few lines."""
    nodes = [root] if root else []
    for node in nodes:
        if node.id == "mapping":
            nodes.extend(chain.from_iterable(node.value))
        elif node.id == "sequence":
            nodes.extend(node.value)
        if len(nodes) > MAX_VALUES:
            return True
    return False


def _section(content: Any, title: str, known: Collection[str]) -> Mapping[str, Any]:
    if content is None:
        return {}
    if not isinstance(content, Mapping):
        raise InputError(f"In the parameters, {title} must hold lines of 'name: value'.")
    if unknown := [f"'{key}'" for key in content if key not in known]:
        where = f"under {title}" if title else "as a section"
        raise InputError(f"LungWorkup does not support {', '.join(unknown)} {where}; it takes {', '.join(known)}.")
    return content


def _values(content: Any, title: str, allowed: Collection[str]) -> dict[str, Any]:
    name_of = {key_of(name): name for name in allowed}
    values = {}
    for key, value in _section(_without_defaults(content), title, name_of).items():
        name = name_of[key]
        is_valid, expected = RULES[name]
        if value is None and name in EMPTY_IS_DEFAULT:
            continue
        if not (is_valid(value) or (value is None and name in MAY_BE_EMPTY)):
            raise InputError(f"The setting {key} must be {expected}, and is {_quoted(value)}.")
        values[name] = tuple(value) if isinstance(value, list) else value
    return values


def _without_defaults(content: Any) -> Any:
    if not isinstance(content, Mapping):
        return content
    for key, defaults in ONLY_AT_DEFAULT.items():
        if key in content and content[key] not in defaults:
            default, given = _quoted(defaults[0]), _quoted(content[key])
            raise InputError(f"LungWorkup supports '{key}' only at its default, {default}, and it is {given}.")
    return {key: value for key, value in content.items() if key not in (*ONLY_AT_DEFAULT, *WITHOUT_EFFECT)}


def _image_type(kind: str, content: Any, shared: dict[str, Any]) -> ImageType:
    allowed = [name for name in PER_IMAGE_TYPE if FILTER_OF.get(name, kind) == kind]
    values = {name: value for name, value in shared.items() if name in allowed} | _values(content, kind, allowed)
    if kind == "LoG" and "sigma" not in values:
        raise InputError("The image type LoG needs the setting sigma, such as [1.0, 2.0].")
    if len(set(sigmas := values.get("sigma", ()))) < len(sigmas):
        raise InputError(f"The setting sigma names a width twice: {list(sigmas)}.")
    return ImageType(**values)


def _features(family: str, names: Any) -> tuple[str, ...]:
    if not isinstance(names, list | tuple | None):
        raise InputError(f"The feature class {family} must be empty or a list of names, and is {_quoted(names)}.")
    for name in names or ():
        if name not in FEATURES[family] + ON_REQUEST.get(family, ()):
            raise InputError(f"The feature class {family} has no feature {_quoted(name)}.")
    return tuple(dict.fromkeys(names or FEATURES[family]))


def _quoted(value: Any) -> str:
    return "empty" if value is None else reprlib.repr(value)
