"""What to extract and how. Fields are PyRadiomics' settings, with its defaults."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from itertools import product
from typing import Any

from lungworkup.radiomics.names import FEATURES, REMOVED, SHAPES

BSPLINE = "sitkBSpline"
IMAGE_TYPES = (
    "Original", "LoG", "Wavelet", "Square", "SquareRoot", "Logarithm", "Exponential", "Gradient", "LBP2D", "LBP3D",
)  # fmt: skip
FEATURES_IN_3D = {family: names for family, names in FEATURES.items() if family != "shape2D"}


@dataclass(frozen=True)
class ImageType:
    """The settings that may differ between the original image and each filter's images."""

    bin_width: float = 25
    bin_count: int | None = None
    voxel_array_shift: int = 0
    distances: tuple[int, ...] = (1,)
    force_2d: bool = False
    force_2d_dimension: int = 0
    symmetrical_glcm: bool = True
    weighting_norm: str | None = None
    gldm_a: int = 0
    sigma: tuple[float, ...] = ()
    wavelet: str = "coif1"
    start_level: int = 0
    level: int = 1
    gradient_use_spacing: bool = True
    lbp_2d_radius: float = 1
    lbp_2d_samples: int = 8
    lbp_2d_method: str = "uniform"
    lbp_3d_levels: int = 2
    lbp_3d_icosphere_radius: float = 1
    lbp_3d_icosphere_subdivision: int = 1

    @property
    def axes(self) -> tuple[int, ...]:
        """The array axes along which voxels are neighbours, and along which a wavelet filters."""
        return tuple(axis for axis in range(3) if not (self.force_2d and axis == self.force_2d_dimension))

    @property
    def texture(self) -> tuple[object, ...]:
        """What images must have in common for their texture matrices to be counted together."""
        return self.distances, self.axes, self.symmetrical_glcm, self.weighting_norm, self.gldm_a


@dataclass(frozen=True)
class Settings:
    image_types: Mapping[str, ImageType] = field(default_factory=lambda: {"Original": ImageType()})
    features: Mapping[str, tuple[str, ...]] = field(default_factory=lambda: FEATURES_IN_3D)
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
    minimum_roi_dimensions: int = 2
    minimum_roi_size: int | None = None
    force_2d: bool = False
    force_2d_dimension: int = 0
    correct_mask: bool = False
    additional_info: bool = True
    # Unlike PyRadiomics: every segment is taken, and the single precision of NIfTI's geometry is no mismatch.
    label: int | None = None
    label_channel: int | None = None
    geometry_tolerance: float = 1e-3

    @cached_property
    def images(self) -> dict[str, ImageType]:
        """Each image's settings, by the name that starts its columns."""
        return {name: own for kind, own in self.image_types.items() for name in image_names(kind, own)}

    @cached_property
    def shapes(self) -> dict[str, tuple[str, ...]]:
        """The features of shape. Those in 2D are given only with force2D."""
        families = SHAPES if self.force_2d else ("shape",)
        return {family: self.features[family] for family in families if family in self.features}

    @cached_property
    def per_image(self) -> dict[str, tuple[str, ...]]:
        """The features other than shape."""
        return {
            family: given
            for family, names in self.features.items()
            if family not in SHAPES and (given := tuple(name for name in names if name not in REMOVED.get(family, ())))
        }

    @cached_property
    def columns(self) -> list[str]:
        shape = [f"original_{family}_{name}" for family, names in self.shapes.items() for name in names]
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


FILTER_OF = {
    "sigma": "LoG",
    **dict.fromkeys(("wavelet", "start_level", "level"), "Wavelet"),
    "gradient_use_spacing": "Gradient",
    **dict.fromkeys(("lbp_2d_radius", "lbp_2d_samples", "lbp_2d_method"), "LBP2D"),
    **dict.fromkeys(("lbp_3d_levels", "lbp_3d_icosphere_radius", "lbp_3d_icosphere_subdivision"), "LBP3D"),
}
IRREGULAR_KEYS = {
    "force_2d_dimension": "force2Ddimension",
    "symmetrical_glcm": "symmetricalGLCM",
    "minimum_roi_dimensions": "minimumROIDimensions",
    "minimum_roi_size": "minimumROISize",
    **{name: name for name in ("gldm_a", "start_level", "label_channel")},
}
DEFAULT = Settings(
    image_types={"Original": ImageType(), "LoG": ImageType(sigma=(1.0, 2.0, 3.0, 4.0)), "Wavelet": ImageType()},
    resampled_pixel_spacing=(0.7, 0.7, 1.0),
)


def image_names(kind: str, own: ImageType) -> list[str]:
    """Name the images that an image type gives, as their columns start."""
    if kind == "LoG":
        return [f"log-sigma-{str(sigma).replace('.', '-')}-mm-3D" for sigma in own.sigma]
    if kind == "Wavelet":
        lowest, *details = map("".join, product("LH", repeat=len(own.axes)))
        names = [band_name(level, band) for level in range(1, own.level + 1) for band in details]
        return [*names, band_name(own.level, lowest)]
    if kind == "LBP3D":
        return [f"lbp-3D-m{level + 1}" for level in range(own.lbp_3d_levels)] + ["lbp-3D-k"]
    return ["lbp-2D" if kind == "LBP2D" else kind.lower()]


def band_name(level: int, letters: str) -> str:
    return f"wavelet{'' if level == 1 else level}-{letters}"


def key_of(field_name: str) -> str:
    """Spell a field as a parameter file does, such as binWidth."""
    first, *others = field_name.split("_")
    return IRREGULAR_KEYS.get(field_name, first + "".join(map(str.title, others)))


def _by_key(settings: Settings | ImageType, *left_out: str) -> dict[str, Any]:
    values = {own.name: getattr(settings, own.name) for own in fields(settings) if own.name not in left_out}
    return {
        key_of(name): list(value) if isinstance(value, tuple) else value
        for name, value in values.items()
        if value is not None
    }
