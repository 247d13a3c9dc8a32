"""Each feature from Python, in a process of its own. Imports are left to the steps, as part of a cold start."""

import time
from functools import cached_property
from typing import TYPE_CHECKING

import lungworkup
from benchmarks.speed.timing import DAYS, Case, Timing, Watch, megabytes, step_of, warm_seconds

if TYPE_CHECKING:
    from lungworkup.images.scan import Scan


def timed(case: Case, feature: str) -> Timing:
    step, start = step_of(PythonSteps(case), feature), time.perf_counter()
    assert step
    step(Watch())
    cold, peak_mb = time.perf_counter() - start, megabytes(peak=True)
    return Timing(cold, warm_seconds(step), peak_mb)


class PythonSteps:
    def __init__(self, case: Case) -> None:
        self.case = case

    @cached_property
    def scan(self) -> "Scan":
        return lungworkup.read_ct(self.case.ct)

    @cached_property
    def prior(self) -> "Scan":
        return lungworkup.read_ct(self.case.prior)

    def read(self, watch: Watch) -> None:
        with watch:
            lungworkup.read_ct(self.case.ct)

    def outline(self, watch: Watch) -> None:
        from lungworkup.workup.outlines import outline_prompt
        from lungworkup.workup.prompts import Click

        with watch:
            outline_prompt(self.scan, Click(self.case.point))

    def measurements(self, watch: Watch) -> None:
        with watch:
            lungworkup.measure_nodules(self.scan, at=[self.case.point], pleura=False, predictions=False)

    def prediction(self, watch: Watch) -> None:
        with watch:
            (nodule,) = lungworkup.measure_nodules(self.scan, at=[self.case.point])
        assert nodule.predictions

    def pleura(self, watch: Watch) -> None:
        from lungworkup.images.read import read_segments
        from lungworkup.pleura.proposal import propose

        outline, *_ = read_segments(self.case.mask, self.scan)
        with watch:
            propose(self.scan, outline, [])

    def radiomics(self, watch: Watch) -> None:
        from lungworkup.images.read import read_segments

        segments = read_segments(self.case.mask, self.scan)
        with watch:
            lungworkup.extract_radiomics(self.scan, segments)

    def report(self, watch: Watch, dicom: bool = False) -> None:
        with watch:
            lungworkup.measure_nodules(self.scan, mask=self.case.mask, out=self.case.out, dicom=dicom)

    def dicom(self, watch: Watch) -> None:
        self.report(watch, dicom=True)

    def search(self, watch: Watch) -> None:
        with watch:
            assert lungworkup.measure_nodules(_afresh(self.scan), pleura=False, predictions=False)

    def follow_up(self, watch: Watch) -> None:
        from lungworkup.follow_up.compare import compare_scans

        with watch:
            found = compare_scans(
                _afresh(self.prior), _afresh(self.scan), days=DAYS, mask=self.case.mask, predictions=False
            )
        assert found.pairs[0].prior

    def bone(self, watch: Watch) -> None:
        from lungworkup.bone.search import find_bone_lesions

        with watch:
            find_bone_lesions(_afresh(self.scan))

    def workup(self, watch: Watch) -> None:
        with watch:
            lungworkup.full_workup(_afresh(self.scan), out=self.case.out.with_name("workup"))


def _afresh(scan: "Scan") -> "Scan":
    """Without what is kept for each scan, such as its lungs."""
    return type(scan)(scan.as_stored, scan.header)
