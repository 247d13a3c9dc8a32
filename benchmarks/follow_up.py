"""Follow-up on real scans that were moved, deformed and given a grown, a new and a vanished nodule.

python -m benchmarks.follow_up CORPUS [--split test] [--no-peer]
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from benchmarks.later_scan import Motion, erase, grow, rescanned
from benchmarks.lidc import whole_scans
from lungworkup import Nodule, NoNoduleError, measure_nodules
from lungworkup.anatomy.lungs import lungs_of
from lungworkup.follow_up.compare import compare_scans
from lungworkup.follow_up.registration import Warp, register
from lungworkup.follow_up.result import FollowUp, Pair
from lungworkup.images.files import to_sitk
from lungworkup.images.phantom import Ellipsoid
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Array
from lungworkup.schema.change import GROWN, NEW, STABLE, VANISHED, doubling_days
from lungworkup.schema.measurements import SOLID

DAYS, VOLUME_RATIO, NEW_MM = 120, 2.0, 7
PEER_VOXEL_MM = 2.5


@dataclass(frozen=True)
class Case:
    """`truth` has each nodule's place on the prior scan, and what became of it."""

    prior: Scan
    current: Scan
    motion: Motion
    truth: list[tuple[Array, str]]

    def doubling_error(self, grown: Pair, column: str = "volume_doubling_days") -> float:
        ratio = VOLUME_RATIO * self.motion.volume_ratio(np.array(grown.link.prior_point))
        return grown[column] / doubling_days(1, ratio, DAYS) - 1

    def compared(self) -> FollowUp:
        """As a reader would: each nodule is clicked on one scan only."""
        at = [self.motion.forth(point) for point, fate in self.truth if fate != VANISHED]
        prior_at = [point for point, fate in self.truth if fate == VANISHED]
        return compare_scans(self.prior, self.current, days=DAYS, at=at, prior_at=prior_at, predictions=False)

    def wrong_pairs(self, found: FollowUp) -> list[str]:
        wrong = []
        for point, fate in self.truth:
            pair = min(found.pairs, key=lambda pair: float(np.linalg.norm(pair.link.prior_point - point)))
            errors = pair.link.prior_point - point, pair.link.current_point - self.motion.forth(point)
            if pair["change"] != fate or np.linalg.norm(errors, axis=1).max() > 4:
                wrong.append(f"{fate} as {pair['change']}")
        return wrong + ["an extra pair"] * (len(found.pairs) - len(self.truth))


def later_case(scan: Scan, points: Array, seed: int) -> Case:
    """The largest solid nodule and the largest subsolid one grow."""
    rng = np.random.default_rng(seed)
    nodules: list[Nodule] = []
    for point in points:
        try:
            nodules += measure_nodules(scan, at=[point], pleura=False, predictions=False)
        except NoNoduleError:
            continue
    nodules.sort(key=lambda nodule: -nodule["solid_volume_mm3"])
    ct = scan.hu.with_array(scan.hu.array.astype(np.float32))
    centres = [np.array(nodule.findings.centre) for nodule in nodules]
    are_solid, depth = [nodule["type"] == SOLID for nodule in nodules], lungs_of(scan).from_wall
    fates = [GROWN if index == are_solid.index(is_solid) else STABLE for index, is_solid in enumerate(are_solid)]
    if fates.count(STABLE) > 1:
        # The deepest, since erasing one against the wall would leave a hole in that.
        stable = [index for index, fate in enumerate(fates) if fate == STABLE]
        gone = max(stable, key=lambda index: depth.array[tuple(depth.nearest_voxel(centres[index]))])
        fates[gone] = VANISHED
        erase(ct, nodules[gone].segment.mask, rng)
    for nodule, centre, fate in zip(nodules, centres, fates, strict=True):
        if fate == GROWN:
            grow(ct, centre, nodule["max_3d_diameter_mm"] / 2 + 2, VOLUME_RATIO)
    places = rng.permutation(depth.to_physical(np.argwhere((depth.array > 12) & (depth.array < 20))))
    new = next(place for place in places if np.linalg.norm(centres - place, axis=1).min() > 60)
    Ellipsoid(new, [NEW_MM] * 3, -50).draw(ct)
    current, motion = rescanned(ct, rng, centres)
    return Case(scan, current, motion, [*zip(centres, fates, strict=True), (new, NEW)])


def with_simpleitk(prior: Scan, current: Scan, deformable: str) -> Warp:
    """SimpleITK's usual recipes, on scans shrunk for speed: affine by mutual information, then B-spline or demons."""
    fixed, moving = (_shrunk(scan) for scan in (prior, current))
    method = sitk.ImageRegistrationMethod()
    method.SetMetricAsMattesMutualInformation(50)
    method.SetMetricSamplingStrategy(method.RANDOM)
    method.SetMetricSamplingPercentage(0.05, 1)
    method.SetInterpolator(sitk.sitkLinear)
    method.SetShrinkFactorsPerLevel([4, 2, 1])
    method.SetSmoothingSigmasPerLevel([5, 2.5, 0])
    method.SetOptimizerAsRegularStepGradientDescent(2.0, 0.01, 100)
    method.SetOptimizerScalesFromPhysicalShift()
    affine = sitk.CenteredTransformInitializer(fixed, moving, sitk.AffineTransform(3))
    method.SetInitialTransform(affine)
    method.Execute(fixed, moving)
    if deformable == "B-spline":
        local = sitk.BSplineTransformInitializer(fixed, [5] * 3)
        method.SetMovingInitialTransform(affine)
        method.SetInitialTransform(local)
        method.SetOptimizerAsLBFGSB(numberOfIterations=15)
        method.SetOptimizerScales([])
        method.Execute(fixed, moving)
    else:
        aligned, field = sitk.Resample(moving, fixed, affine, useNearestNeighborExtrapolator=True), None
        demons = sitk.FastSymmetricForcesDemonsRegistrationFilter()
        demons.SetStandardDeviations(1.5)
        for factor, iterations in ((4, 30), (2, 20), (1, 5)):
            pair = [sitk.BinShrink(image, [factor] * 3) for image in (fixed, aligned)]
            demons.SetNumberOfIterations(iterations)
            field = demons.Execute(*pair, *([] if field is None else [sitk.Resample(field, pair[0])]))
        local = sitk.DisplacementFieldTransform(field)
    return lambda points: np.array([affine.TransformPoint(local.TransformPoint(point)) for point in points.tolist()])


def _shrunk(scan: Scan) -> sitk.Image:
    image = to_sitk(np.clip(scan.hu.array, -1000, 300).astype(np.float32) + 1000, scan.hu.affine)
    return sitk.BinShrink(image, [max(round(PEER_VOXEL_MM / mm), 1) for mm in image.GetSpacing()])


def errors_mm(case: Case, warp: Warp) -> Array:
    depth = lungs_of(case.prior).from_wall
    points = np.random.default_rng(0).permutation(depth.to_physical(np.argwhere(depth.array > 1)))[:1000]
    return np.linalg.norm(warp(points) - case.motion.forth(points), axis=1)


def time_registrations(case: Case, methods: dict[str, Callable[[Scan, Scan], Warp]]) -> None:
    for name, method in methods.items():
        # New scans, so that finding the lungs is paid for.
        prior, current, wall, cpu = Scan(case.prior.hu), Scan(case.current.hu), time.perf_counter(), time.process_time()
        warp = method(prior, current)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        median, worst = np.percentile(errors_mm(case, warp), [50, 95])
        print(f"  {name}: {wall:.1f} s ({cpu:.1f} s of CPU); error {median:.1f} mm, 95% under {worst:.1f} mm")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--split", default="train", choices=["train", "test"])
    parser.add_argument("--no-peer", action="store_true", help="SimpleITK otherwise runs on the first scan")
    options = parser.parse_args()
    for seed, (scan, points) in enumerate(whole_scans(options.split, options.corpus)):
        case = later_case(scan, points, seed)
        found = case.compared()
        wrong = case.wrong_pairs(found)
        print(
            f"Slices of {scan.slice_thickness_mm:g} mm: {len(case.truth) - len(wrong)} of {len(case.truth)} right",
            *wrong,
        )
        for pair in found.pairs:
            if pair.prior and pair["volume_doubling_days"]:
                print(f"  {pair.prior.findings.synopsis}: doubling time off by {case.doubling_error(pair):+.0%}")
            elif pair.prior and pair.current:
                print(f"  {pair.prior.findings.synopsis}: volume {pair.change.display('volume_change_percent')}")
        methods: dict[str, Callable[[Scan, Scan], Warp]] = {"LungWorkup": lambda a, b: register(a, b).to_current}
        if seed == 0 and not options.no_peer:
            methods["SimpleITK, demons"] = lambda a, b: with_simpleitk(a, b, "demons")
            methods["SimpleITK, B-spline"] = lambda a, b: with_simpleitk(a, b, "B-spline")
        time_registrations(case, methods)


if __name__ == "__main__":
    main()
