"""Which real scans are found to hold lung, and which to hold only part of it.

python -m benchmarks.lungs CORPUS
"""

import sys
from collections.abc import Iterator
from pathlib import Path

from lungworkup import read_ct
from lungworkup.anatomy.lungs import lungs_of
from lungworkup.images.scan import Scan

# Slices, counted from the feet, that show no lung.
WITHOUT_LUNG = {
    "TCGA-DE-A4MA/CT": {"thighs": (0, 30), "pelvis": (30, 110), "abdomen": (90, 150)},
    "ACRIN-FLT-Breast_001/day-3": {"abdomen and pelvis": (0, 80)},
    "ACRIN-FLT-Breast_001/day-64": {"head and neck": (28, 99)},
    "Pancreas-CT-CB_001/CT": {"abdomen": (0, 20)},
    "totalsegmentator/ct.nii.gz": {"abdomen and pelvis": (0, 95)},
}


def scans(corpus: Path) -> Iterator[tuple[str, Scan]]:
    for path in sorted([*corpus.glob("cancers/*/*"), *corpus.glob("bodies/*/*")]):
        if path.name not in ("RTSTRUCT", "labels.nii.gz"):
            name, scan = f"{path.parent.name}/{path.name}", read_ct(path)
            yield name, scan
            for part, levels in WITHOUT_LUNG.get(name, {}).items():
                yield f"{name}, {part}", Scan(scan.hu.crop((slice(*levels), slice(0, None), slice(0, None))))


def main(corpus: Path) -> None:
    for name, scan in scans(corpus):
        lungs = lungs_of(scan)
        litres = (lungs.from_wall.array > 0).sum() * lungs.from_wall.voxel_mm3 / 1e6
        print(f"{name}:", f"{litres:.1f} L. {lungs.coverage_caution or ''}" if lungs.has_lung else "no lung")
    limbs = {path.parent.name: lungs_of(read_ct(path)).has_lung for path in sorted(corpus.glob("limbs/*/CT"))}
    print(f"Of {len(limbs)} limbs, these have lung:", *(name for name, has_lung in limbs.items() if has_lung))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
