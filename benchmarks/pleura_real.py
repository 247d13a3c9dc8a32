"""The pleural findings on real scans: how they fall out, how stable they are, and how fast.

python -m benchmarks.pleura_real CORPUS {survey,labelled,stability,fissure,speed}
"""

import sys
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from benchmarks.baseline import baseline_seconds, median_seconds
from benchmarks.lidc import rated_nodules
from benchmarks.pleura_accuracy import findings
from lungworkup import NoNoduleError, measure_nodules, read_ct
from lungworkup.anatomy.lungs import lungs_of
from lungworkup.images.files import from_sitk, read_image
from lungworkup.images.masks import Segment, crop_to_bbox, edge_points
from lungworkup.images.phantom import Ellipsoid
from lungworkup.images.resample import resampled
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Volume
from lungworkup.nodule.measure import measure
from lungworkup.pleura.fissure import find_fissure
from lungworkup.pleura.neighbourhood import Neighbourhood
from lungworkup.pleura.proposal import propose
from lungworkup.workup.outlines import outline_prompt
from lungworkup.workup.prompts import Click

SIGNS = (
    "pleural_relation",
    "fissure_assessed",
    "fissure_relation",
    "tag_type",
    "pleural_indentation",
    "bridge_tag_sign",
    "jellyfish_sign",
)
MODEL_LABELLED = {
    "0003-1-4": "attached, mediastinal pleura",
    "0009-1-1": "attached, broad base",
    "0001-1-1": "a few millimetres away, joined to an indented pleura",
    **dict.fromkeys(["0003-1-2", "0008-1-2", "0314-7-1"], "not attached"),
}


def survey(corpus: Path) -> None:
    counts: dict[str, Counter[object]] = defaultdict(Counter)
    for nodule in rated_nodules("train"):
        pleura = findings(*nodule.crop(corpus), nodule.slice_thickness_mm)
        for name in SIGNS:
            counts[name][pleura[name]] += 1
    for name, counted in counts.items():
        print(name, dict(counted))


def labelled(corpus: Path) -> None:
    for nodule in rated_nodules("train") + rated_nodules("test"):
        if label := MODEL_LABELLED.get(nodule.name.removeprefix("LIDC-IDRI-")):
            (found,) = measure_nodules(corpus / "series" / nodule.patient / "CT", at=[nodule.point])
            names = ("pleural_relation", "pleural_surface", "pleural_distance_mm", "arch_ratio", "pleural_indentation")
            print(f"{nodule.name}, labelled '{label}':", [found[name] for name in names])


def rotated(ct: Volume, mask: Volume, rng: np.random.Generator) -> tuple[Volume, Volume]:
    """Turned by 10 to 30 degrees about a random axis, and interpolated back onto the same grid."""
    axis, centre = rng.normal(size=3), mask.corners().mean(axis=0)
    turn = np.eye(4)
    turn[:3, :3] = Rotation.from_rotvec(axis / np.linalg.norm(axis) * rng.uniform(10, 30), degrees=True).as_matrix()
    turn[:3, 3] = centre - turn[:3, :3] @ centre
    hu, inside = (resampled(Volume(v.array, turn @ v.affine), ct, outside) for v, outside in ((ct, None), (mask, 0)))
    return ct.with_array(hu), crop_to_bbox(ct.with_array(inside >= min(0.5, inside.max())))


def stability(corpus: Path) -> None:
    rng, changed = np.random.default_rng(0), defaultdict(list)
    for nodule in rated_nodules("train", min_readers=3)[::3]:
        ct, mask = nodule.crop(corpus)
        relation = findings(ct, mask, nodule.slice_thickness_mm)["pleural_relation"]
        others = {"the scan is rotated": rotated(ct, mask, rng)}
        try:
            click = mask.to_physical(rng.choice(np.argwhere(mask.array))).tolist()
            others["the outline comes from a click"] = ct, outline_prompt(Scan(ct), Click(click)).mask
        except NoNoduleError:
            pass
        for name, other in others.items():
            changed[name].append(findings(*other, nodule.slice_thickness_mm)["pleural_relation"] != relation)
    for folder in sorted((corpus / "series").iterdir()):
        outlines = (
            measure_nodules(folder / "CT", mask=sorted(folder.glob("SEG/*"))) if (folder / "SEG").exists() else []
        )
        for number, first in enumerate(outlines):
            for second in filter(lambda other: other.findings.is_same_nodule(first.findings), outlines[:number]):
                changed["the outline is another reader's"].append(
                    first["pleural_relation"] != second["pleural_relation"]
                )
    for name, pairs in changed.items():
        print(f"The relation changes in {sum(pairs)} of {len(pairs)} ({np.mean(pairs):.0%}) when {name}")


def fissure(corpus: Path) -> None:
    """A 6 mm ball is imagined beside the lobe mask's fissures, and far from them."""
    folder, rng = corpus / "series" / "LIDC-IDRI-0009", np.random.default_rng(0)
    scan, lobes = read_ct(folder / "CT"), from_sitk(read_image(folder / "lobes.nrrd"))
    edges = [edge_points(crop_to_bbox(lobes.with_array(lobes.array == label))) for label in range(4, 9)]
    between = [
        a[KDTree(b).query(a, distance_upper_bound=2.5)[0] < np.inf] for n, a in enumerate(edges) for b in edges[:n]
    ]
    truth, wall = KDTree(np.concatenate(between)), KDTree(lungs_of(scan).pleura)
    points = lobes.to_physical(rng.choice(np.argwhere((lobes.array >= 4) & (lobes.array <= 8)), 4000))
    points = points[wall.query(points)[0] > 8]
    distances = truth.query(points)[0]
    for name, chosen in (("within 8 mm of a fissure", distances < 8), ("over 25 mm from any", distances > 25)):
        sheets = [
            find_fissure(Neighbourhood(scan.hu, lungs_of(scan), Ellipsoid(p, 6).mask(scan.hu)))
            for p in points[chosen][:80]
        ]
        print(f"{name}: a fissure is found at {sum(map(bool, sheets))} of {len(sheets)} points")
        if errors := [np.median(truth.query(sheet.points[sheet.seen])[0]) for sheet in sheets if sheet]:
            print(f"  median error {np.median(errors):.1f} mm; over 3 mm at {np.sum(np.array(errors) > 3)}")


def speed(corpus: Path) -> None:
    baseline = baseline_seconds()
    print(f"Baseline: {baseline:.2f} s\n\n| Scan | Slices | Once per scan | Nodule | Findings |\n" + "| --- " * 5 + "|")
    for patient in ("LIDC-IDRI-0001", "LIDC-IDRI-0293"):
        scan = read_ct(corpus / "series" / patient / "CT")
        once = median_seconds(lambda: lungs_of(Scan(scan.hu)), 3)  # noqa: B023 (called at once)
        pleura = lungs_of(scan).pleura
        middle = pleura[np.abs(pleura[:, 2] - np.median(pleura[:, 2])) < 3]
        on_wall = middle[middle[:, 0].argmax()]
        for diameter in (8, 20, 40):
            # 0293 has no nodule, so both get the same outlines, against the left chest wall.
            segment = Segment("", Ellipsoid(on_wall - [diameter / 2, 0, 0], diameter).mask(scan.hu))
            seconds = median_seconds(partial(propose, scan, measure(scan, segment, -300).segment))
            share = f"{1000 * seconds:.0f} ms, 1/{baseline / seconds:.0f} of the baseline"
            print(f"| {patient} | {scan.hu.shape[0]} | {once:.2f} s | {diameter} mm | {share} |")


if __name__ == "__main__":
    {"survey": survey, "labelled": labelled, "stability": stability, "fissure": fissure, "speed": speed}[sys.argv[2]](
        Path(sys.argv[1])
    )
