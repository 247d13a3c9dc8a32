"""Generated images and masks for the radiomics tests."""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage
from scipy.spatial.transform import Rotation

from benchmarks.radiomics_oracle import Case


def case_of(hu, inside, spacing=(0.8, 0.8, 1.25), origin=(-171.3, 20.7, -340.0), direction=None):
    image, mask = sitk.GetImageFromArray(hu), sitk.GetImageFromArray(inside.astype(np.uint8))
    image.SetSpacing(spacing)
    image.SetOrigin(origin)
    if direction is not None:
        image.SetDirection(direction.ravel().tolist())
    mask.CopyInformation(image)
    return Case("made up", image, mask)


def blob(shape, centre, radii):
    return sum(((axis - at) / r) ** 2 for axis, at, r in zip(np.indices(shape), centre, radii, strict=True)) <= 1


def textured(rng, shape):
    return np.rint(ndimage.gaussian_filter(rng.normal(-400, 500, shape), 1) + rng.normal(0, 15, shape))


def nodule(seed=0, shape=(14, 26, 27), **geometry):
    inside = blob(shape, np.divide(shape, 2), (3.3, 6, 5))
    return case_of((textured(np.random.default_rng(seed), shape) + 300 * inside).astype(np.int16), inside, **geometry)


def random_case(rng):
    """Any size, spacing, type and orientation; ragged; often at the image's edge, and sometimes partly flat."""
    shape = rng.integers([4, 10, 10], [26, 50, 50])
    inside = blob(shape, rng.uniform(0, shape - 1), rng.uniform([1.5, 3, 3], [4, 7, 7]))
    inside &= rng.random(shape) < rng.choice([1, 0.9, 0.6])
    hu = textured(rng, shape) + 200 * inside
    if rng.random() < 0.25:
        hu[:, : rng.integers(shape[1])] = rng.choice([-1000, 40, -2000])
    in_plane = rng.choice([0.7, 0.703125, 1.0, rng.uniform(0.5, 0.95)])
    flips = np.eye(3)[rng.permutation(3)] * rng.choice([-1, 1], 3)
    return case_of(
        hu.astype(rng.choice(["int16", "int16", "int32", "float32", "float64"])),
        inside,
        (in_plane, in_plane, rng.choice([0.625, 1, 1.25, 2, 2.5, 3])),
        rng.uniform(-400, 400, 3).round(1).tolist(),
        [None, flips, Rotation.from_rotvec(rng.normal(0, 0.2, 3)).as_matrix()][rng.integers(3)],
    )


def random_parameters(rng):
    choices = {
        "binWidth": [10, 25, 32.5, 64.0],
        "binCount": [8, 32],
        "resampledPixelSpacing": [[1, 1, 1], [0.7, 0.7, 1.0], [1.0, 1.0, 0]],
        "interpolator": ["sitkBSpline", "sitkLinear", "sitkNearestNeighbor", "sitkLanczosWindowedSinc"],
        "padDistance": [0, 3, 10],
        "preCrop": [True],
        "voxelArrayShift": [1000],
        "correctMask": [True],
    }
    setting = {key: values[rng.integers(len(values))] for key, values in choices.items() if rng.random() < 0.5}
    if rng.random() < 0.25:
        setting |= {"normalize": True, "normalizeScale": 100, **({"removeOutliers": 2} if rng.random() < 0.5 else {})}
    if rng.random() < 0.4:
        ranges = {"absolute": [-320, 400], "sigma": [1.5, -1], "relative": [-1000.0, 1000.0]}
        mode = str(rng.choice(list(ranges)))
        setting |= {"resegmentMode": mode, "resegmentRange": ranges[mode], "resegmentShape": bool(rng.integers(2))}
    wavelet = {"wavelet": str(rng.choice(["coif1", "haar", "db3", "bior1.3"])), "binWidth": 20}
    return {"setting": setting, "imageType": {"Original": {}, "LoG": {"sigma": [1, 2.5]}, "Wavelet": wavelet}}


def some_of(rng, choices, share):
    return {key: values[rng.integers(len(values))] for key, values in choices.items() if rng.random() < share}


def random_filters_and_texture(rng):
    """A few image types, with any of the settings of filters and texture, shared or their own."""
    choices = {
        "binWidth": [20, 32.5, 64.0],
        "binCount": [8, 32, None],
        "force2D": [True, True, False],
        "force2Ddimension": [0, 1, 2],
        "distances": [[2], [1, 2], [3, 1]],
        "weightingNorm": ["euclidean", "manhattan", "infinity", "no_weighting", None],
        "symmetricalGLCM": [False, False, True],
        "gldm_a": [1, 3, 300],
        "voxelArrayShift": [-7, 1000],
        "sigma": [[0.6], [0.2, 2]],
        "wavelet": ["haar", "sym4", "bior1.3"],
        "level": [2, 3],
        "start_level": [1, 2],
        "gradientUseSpacing": [False],
        "lbp2DRadius": [1.5, 2],
        "lbp2DSamples": [4, 9],
        "lbp2DMethod": ["default", "ror", "var"],
        "resampledPixelSpacing": [[1, 1, 1], [1.1, 0.9, 0]],
        "interpolator": [1, 2, 4, 9, None],
        "preCrop": [True],
        "padDistance": [0, 10],
        "minimumROIDimensions": [1, 3],
        "minimumROISize": [100],
    }
    kinds = ["Original", "LoG", "Wavelet", "Square", "SquareRoot", "Logarithm", "Exponential", "Gradient", "LBP2D"]
    return {
        "setting": {"sigma": [1.0], **some_of(rng, choices, 0.35)},
        "imageType": {str(kind): some_of(rng, choices, 0.15) for kind in rng.choice(kinds, 3, replace=False)},
        "featureClass": dict.fromkeys(["shape", "firstorder", "glcm", "gldm", "glrlm", "glszm", "ngtdm"]),
    }
