"""A warm click's way to its full result, stage by stage."""

from collections.abc import Callable

from benchmarks.baseline import median_seconds
from benchmarks.speed.timing import Case
from lungworkup import measure_nodules, read_ct
from lungworkup.anatomy.lungs import lungs_of
from lungworkup.images.scan import Scan
from lungworkup.nodule.measure import measure
from lungworkup.pleura.proposal import propose
from lungworkup.risk.fusion.features import case_of
from lungworkup.risk.fusion.model import FusionModel
from lungworkup.risk.models import BUNDLED
from lungworkup.schema.measurements import SOLID_THRESHOLD_HU
from lungworkup.workup.folder import write_results
from lungworkup.workup.outlines import outline_prompt
from lungworkup.workup.pipeline import assessed, with_pleura, with_signs
from lungworkup.workup.prompts import Click
from lungworkup.workup.result import Workup

REPEATS = 3


def timed(case: Case) -> dict[str, float]:
    scan, model = read_ct(case.ct), FusionModel.read(BUNDLED)
    (nodule,), outline = measure_nodules(scan, at=[case.point]), outline_prompt(scan, Click(case.point))
    described = (scan, nodule, model.card["preparation"], model.architecture, set(model.head.columns))
    features = case_of(*described)
    stages: dict[str, Callable[[], object]] = {
        "Outline": lambda: outline_prompt(scan, Click(case.point)),
        "Measurements": lambda: measure(scan, outline, SOLID_THRESHOLD_HU),
        "Pleural findings": lambda: with_pleura(nodule, propose(scan, nodule.segment, [])),
        "CT findings": lambda: with_signs(scan, nodule),
        "Prediction: preparing the image, and its features": lambda: case_of(*described),
        "Prediction: networks and fusion": lambda: model.predict(features, scan.slice_thickness_mm),
        "Lobe and published rules": lambda: assessed(scan, [nodule]),
        "**Click to full result**": lambda: measure_nodules(scan, at=[case.point]),
        "Before it, once a scan: the lungs": lambda: lungs_of(Scan(scan.hu)),
        "After it: writing the report": lambda: write_results(scan, Workup([nodule]), case.out, title=""),
        "Or that with DICOM": lambda: write_results(scan, Workup([nodule]), case.out, title="", dicom=True),
    }
    return {name: median_seconds(stage, REPEATS) for name, stage in stages.items()}
