"""Diameters and volumes of analytic shapes, against their exact values.

python -m benchmarks.phantoms
"""

import numpy as np
from scipy.spatial.transform import Rotation

from lungworkup.images.masks import Segment
from lungworkup.images.phantom import Ellipsoid, scanned
from lungworkup.images.scan import Scan
from lungworkup.nodule.measure import measure

SPACINGS = ((0.7, 0.7, 0.7), (1.0, 0.6, 0.8), (1.25, 0.7, 0.7), (2.5, 0.7, 0.7))
SHAPES_PER_SPACING = 100


def random_ellipsoid(rng: np.random.Generator, equivalent_mm: float) -> Ellipsoid:
    """Of the same volume as a sphere of that diameter. One in four is that sphere."""
    ratios = np.ones(3) if rng.random() < 0.25 else rng.uniform(0.6, 1, 3)
    rotation = Rotation.from_quat(rng.normal(size=4)).as_matrix()
    return Ellipsoid(rng.uniform(-1.5, 1.5, 3), equivalent_mm * ratios / ratios.prod() ** (1 / 3), rotation=rotation)


def exact(shape: Ellipsoid) -> dict[str, float]:
    diameters = np.broadcast_to(np.asarray(shape.diameters), 3)
    form = shape.rotation @ np.diag(diameters**-2.0) @ shape.rotation.T
    sections = [np.linalg.eigvalsh(np.delete(np.delete(form, n, 0), n, 1)) ** -0.5 for n in (2, 1, 0)]
    return {
        "axial_long_axis_mm": sections[0][0],
        "axial_short_axis_mm": sections[0][1],
        "long_axis_mm": max(section[0] for section in sections),
        "max_3d_diameter_mm": diameters.max(),
        "volume_mm3": np.pi / 6 * diameters.prod(),
    }


def errors(spacing: tuple[float, ...], seed: int, equivalent_mm: float = 10) -> dict[str, float]:
    """Diameters in millimetres and volume in per cent. The shape is also tried as a solid part."""
    shape = random_ellipsoid(np.random.default_rng(seed), equivalent_mm)
    ct = scanned([shape], size_mm=3 * equivalent_mm + 12, spacing=spacing, seed=seed)
    found, true = measure(Scan(ct), Segment("", shape.mask(ct)), -300), exact(shape)
    result = {name: found[name] - value for name, value in true.items()}
    result["volume_mm3"] *= 100 / true["volume_mm3"]
    halo = Ellipsoid(shape.centre, 2.2 * equivalent_mm, -620)
    ct = scanned([halo, shape], size_mm=3 * equivalent_mm + 12, spacing=spacing, seed=seed)
    part_solid = measure(Scan(ct), Segment("", halo.mask(ct)), -300)
    return result | {"solid_long_axis_mm": part_solid["solid_long_axis_mm"] - true["long_axis_mm"]}


def main() -> None:
    for spacing in SPACINGS:
        rows = [errors(spacing, seed) for seed in range(SHAPES_PER_SPACING)]
        print(f"\nVoxels of {' × '.join(map(str, spacing[::-1]))} mm, {len(rows)} shapes of 10 mm")
        for name in rows[0]:
            values = np.array([row[name] for row in rows])
            limit, unit = (3, "%") if name == "volume_mm3" else (max(spacing) / 2, "mm")
            within = np.mean(np.abs(values) <= limit)
            spread = f"bias {values.mean():+.2f}, worst {np.abs(values).max():.2f} {unit}"
            print(f"  {name:22} {spread}; {within:.0%} within {limit:g}")


if __name__ == "__main__":
    main()
