"""PyRadiomics parameter files: every setting of its schema, with what each may be."""

import math
import reprlib
from collections.abc import Callable, Collection, Mapping
from dataclasses import fields
from itertools import chain
from pathlib import Path
from typing import Any

import pywt

from lungworkup.images.files import existing
from lungworkup.radiomics.names import FEATURES, ON_REQUEST, REMOVED
from lungworkup.radiomics.settings import (
    BSPLINE,
    DEFAULT,
    FEATURES_IN_3D,
    FILTER_OF,
    IMAGE_TYPES,
    ImageType,
    Settings,
    key_of,
)
from lungworkup.schema.errors import InputError
from lungworkup.schema.radiomics import OWN_ENGINE

Parameters = str | Path | Mapping[str, Any] | None
Rule = tuple[Callable[[Any], bool], str]

MAX_FILE_BYTES, MAX_VALUES = 100_000, 10_000
LARGEST_NUMBER, SMALLEST_NUMBER = 1e15, 1e-15
MOST_LEVELS = 1000
# A file may also give an interpolator by its place here, from 1.
INTERPOLATORS = (
    "sitkNearestNeighbor", "sitkLinear", BSPLINE, "sitkGaussian", "sitkLabelGaussian", "sitkHammingWindowedSinc",
    "sitkCosineWindowedSinc", "sitkWelchWindowedSinc", "sitkLanczosWindowedSinc", "sitkBlackmanWindowedSinc",
)  # fmt: skip


def _is_number(value: Any, kind: Any = int | float) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool) and abs(value) <= LARGEST_NUMBER


def _is_positive(value: Any) -> bool:
    return _is_number(value) and value >= SMALLEST_NUMBER


def _whole(low: int, high: float = math.inf) -> Rule:
    limits = f"from {low}" if high == math.inf else f"from {low} to {high}"
    return lambda value: _is_number(value, int) and low <= value <= high, f"a whole number {limits}"


def _list_of(is_item: Callable[[Any], bool], lengths: Collection[int], expected: str) -> Rule:
    return (
        lambda value: isinstance(value, list | tuple) and len(value) in lengths and all(map(is_item, value)),
        expected,
    )


def _one_of(*choices: str) -> Rule:
    return lambda value: value in choices, f"one of {', '.join(choices)}"


FLAG: Rule = (lambda value: isinstance(value, bool), "true or false")
POSITIVE: Rule = (_is_positive, "a number above 0")
RULES: dict[str, Rule] = {
    "bin_width": POSITIVE,
    "bin_count": _whole(1),
    "voxel_array_shift": (lambda value: _is_number(value, int), "a whole number"),
    "distances": _list_of(_whole(1)[0], range(1, MAX_VALUES), "a list of whole numbers from 1"),
    "force_2d": FLAG,
    "force_2d_dimension": _whole(0, 2),
    "symmetrical_glcm": FLAG,
    "weighting_norm": _one_of("euclidean", "manhattan", "infinity", "no_weighting"),
    "gldm_a": _whole(0),
    "sigma": _list_of(_is_positive, range(MAX_VALUES), "a list of widths above 0, such as [1.0, 2.0]"),
    "wavelet": (lambda value: value in pywt.wavelist(kind="discrete"), "a discrete wavelet, such as coif1"),
    "start_level": _whole(0, MOST_LEVELS),
    "level": _whole(1, MOST_LEVELS),
    "gradient_use_spacing": FLAG,
    "lbp_2d_radius": POSITIVE,
    "lbp_2d_samples": _whole(1, MAX_VALUES),
    "lbp_2d_method": _one_of("default", "ror", "uniform", "var"),
    "lbp_3d_levels": _whole(1, MOST_LEVELS),
    "lbp_3d_icosphere_radius": POSITIVE,
    "lbp_3d_icosphere_subdivision": _whole(0),
    "resampled_pixel_spacing": _list_of(
        lambda mm: _is_positive(mm) or (_is_number(mm) and mm == 0), [3], "three spacings, of which a 0 keeps the CT's"
    ),
    "interpolator": _one_of(*INTERPOLATORS),
    "pad_distance": _whole(0),
    "pre_crop": FLAG,
    "normalize": FLAG,
    "normalize_scale": POSITIVE,
    "remove_outliers": POSITIVE,
    "resegment_range": _list_of(
        lambda limit: _is_number(limit) or limit in (-math.inf, math.inf), [1, 2], "a list of one or two numbers"
    ),
    "resegment_mode": _one_of("absolute", "relative", "sigma"),
    "resegment_shape": FLAG,
    "minimum_roi_dimensions": _whole(1, 3),
    "minimum_roi_size": _whole(1),
    "correct_mask": FLAG,
    "additional_info": FLAG,
    "label": _whole(1),
    "label_channel": _whole(0),
    "geometry_tolerance": POSITIVE,
}
NAME_OF = {key_of(name): name for name in RULES}
# Left empty, these are off, as is a flag. Any other setting then has its default.
MAY_BE_OFF = {"bin_count", "weighting_norm", "interpolator"}


def read_settings(parameters: Parameters, engine: str = OWN_ENGINE) -> Settings:
    """Read a parameter file, or its content, and refuse what the engine cannot do. None gives the default set."""
    if parameters is None:
        return DEFAULT
    content = parameters if isinstance(parameters, Mapping) else _load(existing(parameters))
    sections = _section(content, "", ("setting", "imageType", "featureClass", "voxelSetting"))
    general = _values(sections.get("setting"), "setting")
    if general.get("interpolator", BSPLINE) is None:
        general |= {"interpolator": BSPLINE, "resampled_pixel_spacing": None}
    kinds = _section(sections.get("imageType"), "imageType", IMAGE_TYPES) or {"Original": None}
    everything = dict.fromkeys(FEATURES if general.get("force_2d") else FEATURES_IN_3D)
    families = _section(sections.get("featureClass"), "featureClass", FEATURES) or everything
    settings = Settings(
        image_types={kind: _image_type(kind, own, general) for kind, own in kinds.items()},
        features={family: _features(family, names) for family, names in families.items()},
        **{own.name: general[own.name] for own in fields(Settings) if own.name in general},
    )
    if engine == OWN_ENGINE:
        _check_supported(settings, asks_for_maps=bool(sections.get("voxelSetting")))
    return settings


def _check_supported(settings: Settings, *, asks_for_maps: bool) -> None:
    if asks_for_maps:
        raise InputError("LungWorkup makes no voxel maps. Remove voxelSetting to get the values of the whole region.")
    if "LBP3D" in settings.image_types:
        raise InputError("LungWorkup does not compute the image type LBP3D. Remove it, or use the engine pyradiomics.")
    if not settings.columns:
        raise InputError("The parameters give no feature. LoG needs the setting sigma, and shape2D needs force2D.")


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
        raise InputError(f"A parameter file cannot have {', '.join(unknown)} {where}; it takes {', '.join(known)}.")
    return content


def _values(content: Any, title: str) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in _section(content, title, NAME_OF).items():
        name = NAME_OF[key]
        is_valid, expected = RULES[name]
        if name == "interpolator" and _is_number(value, int):
            value = dict(enumerate(INTERPOLATORS, 1)).get(value, value)
        if value is None:
            if RULES[name] is FLAG or name in MAY_BE_OFF:
                values[name] = False if RULES[name] is FLAG else None
        elif is_valid(value):
            values[name] = tuple(value) if isinstance(value, list) else value
        else:
            raise InputError(f"The setting {key} must be {expected}, and is {_quoted(value)}.")
    return values


def _image_type(kind: str, content: Any, general: dict[str, Any]) -> ImageType:
    """Any setting may stand under an image type. Those that act before the filters change nothing there."""
    values = general | _values(content, kind)
    if values.get("label", 1) != general.get("label", 1):
        raise InputError(f"The image type {kind} has a label of its own. Give the label under setting.")
    used = [own.name for own in fields(ImageType) if FILTER_OF.get(own.name, kind) == kind]
    return ImageType(**{name: values[name] for name in used if name in values})


def _features(family: str, names: Any) -> tuple[str, ...]:
    if not isinstance(names, list | tuple | None):
        raise InputError(f"The feature class {family} must be empty or a list of names, and is {_quoted(names)}.")
    for name in names or ():
        if name not in FEATURES[family] + ON_REQUEST.get(family, ()) + REMOVED.get(family, ()):
            raise InputError(f"The feature class {family} has no feature {_quoted(name)}.")
    return tuple(dict.fromkeys(names or FEATURES[family]))


def _quoted(value: Any) -> str:
    return "empty" if value is None else reprlib.repr(value)
