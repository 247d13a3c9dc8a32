"""What to extract and how. Fields are PyRadiomics' settings, with its defaults."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

from lungworkup.radiomics.names import BANDS, FEATURES

BSPLINE = "sitkBSpline"


@dataclass(frozen=True)
class ImageType:
    """The settings that may differ between the original image, the LoG images and the wavelet bands."""

    bin_width: float = 25
    bin_count: int | None = None
    voxel_array_shift: int = 0
    sigma: tuple[float, ...] = ()
    wavelet: str = "coif1"


@dataclass(frozen=True)
class Settings:
    image_types: Mapping[str, ImageType] = field(default_factory=lambda: {"Original": ImageType()})
    features: Mapping[str, tuple[str, ...]] = field(default_factory=lambda: FEATURES)
    resampled_pixel_spacing: tuple[float, ...] | None = None
    interpolator: str = BSPLINE
    pad_distance: int = 5
    pre_crop: bool = False
    normalize: bool = False
    normalize_scale: float = 1
    remove_outliers: float | None = None
    resegment_range: tuple[float, ...] | None = None
    resegment_mode: str = "absolute"
    resegment_shape: bool = False
    correct_mask: bool = False
    additional_info: bool = True
    # Unlike PyRadiomics: every segment is taken, and the single precision of NIfTI's geometry is no mismatch.
    label: int | None = None
    geometry_tolerance: float = 1e-3

    @cached_property
    def images(self) -> dict[str, ImageType]:
        """Each image's settings, by the name that starts its columns."""
        return {name: own for kind, own in self.image_types.items() for name in image_names(kind, own)}

    @cached_property
    def per_image(self) -> dict[str, tuple[str, ...]]:
        """The features other than shape."""
        return {family: names for family, names in self.features.items() if family != "shape"}

    @cached_property
    def columns(self) -> list[str]:
        shape = [f"original_shape_{name}" for name in self.features.get("shape", ())]
        others = [f"_{family}_{name}" for family, names in self.per_image.items() for name in names]
        return shape + [image + feature for image in self.images for feature in others]

    def as_parameters(self) -> dict[str, Any]:
        """Return the content of a parameter file that gives these settings, with no default left unsaid."""
        return {
            "setting": _by_key(self, "image_types", "features"),
            "imageType": {
                kind: _by_key(own, *(name for name, user in FILTER_OF.items() if user != kind))
                for kind, own in self.image_types.items()
            },
            "featureClass": {
                family: [] if names == FEATURES[family] else list(names) for family, names in self.features.items()
            },
        }


FILTER_OF = {"sigma": "LoG", "wavelet": "Wavelet"}
DEFAULT = Settings(
    image_types={"Original": ImageType(), "LoG": ImageType(sigma=(1.0, 2.0, 3.0, 4.0)), "Wavelet": ImageType()},
    resampled_pixel_spacing=(0.7, 0.7, 1.0),
)


def image_names(kind: str, own: ImageType) -> list[str]:
    if kind == "LoG":
        return [f"log-sigma-{str(sigma).replace('.', '-')}-mm-3D" for sigma in own.sigma]
    return [f"wavelet-{band}" for band in BANDS] if kind == "Wavelet" else ["original"]


def key_of(field_name: str) -> str:
    """Spell a field as a parameter file does, such as binWidth."""
    first, *others = field_name.split("_")
    return first + "".join(map(str.title, others))


def _by_key(settings: Settings | ImageType, *left_out: str) -> dict[str, Any]:
    values = {own.name: getattr(settings, own.name) for own in fields(settings) if own.name not in left_out}
    return {
        key_of(name): list(value) if isinstance(value, tuple) else value
        for name, value in values.items()
        if value is not None
    }
