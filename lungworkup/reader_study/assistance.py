"""What readers are shown of the model in the assisted round."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lungworkup.batch.cases import nodules_of
from lungworkup.bone.training.training_set import voxel_digest
from lungworkup.cohort import Row
from lungworkup.cohort.cases import NO_NODULE, names_a_nodule, says_no_nodule
from lungworkup.images.masks import Segment, nodules_in
from lungworkup.images.read import read_segments
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Volume
from lungworkup.model_file import read_card
from lungworkup.reader_study.plan import Plan
from lungworkup.risk.models import BUNDLED, load_risk_model
from lungworkup.risk.training_rows import CARD_KEY, scan_digest
from lungworkup.schema.reader_study import LESIONS, as_point
from lungworkup.schema.results import Point


@dataclass(frozen=True)
class ModelOutput:
    """`score` and `call` are for the analysis of the model alone."""

    lines: Sequence[str]
    outlines: Sequence[Segment]
    score: float | None
    call: bool | None


def model_output(plan: Plan, row: Row, scan: Scan) -> ModelOutput:
    if not plan.model:
        return _of_columns(plan, row, scan)
    return _of_bone_model(plan, scan) if plan.task == LESIONS else _of_nodule_model(plan, row, scan)


def was_trained_on(plan: Plan, scan: Scan) -> bool:
    """Tell whether the card of the user's model lists this scan among those that it was developed on."""
    if not plan.model_file:
        return False
    card = read_card(plan.model_file)
    if plan.task == LESIONS:
        return voxel_digest(scan) in card.get("training", {}).get("scan_digests", ())
    return scan_digest(scan) in card.get(CARD_KEY, {}).get("scan", "").split()


def _of_bone_model(plan: Plan, scan: Scan) -> ModelOutput:
    from lungworkup.bone.network.inference import load_bone_model
    from lungworkup.bone.search import searched  # torch, only when it is needed

    found, search = searched(scan, load_bone_model(plan.model_file))
    scores = [segment.annotations["bone"]["score"] or 0.0 for segment in found]
    outlines = [Segment(f"{one.name}, score {score:.2f}", one.mask) for one, score in zip(found, scores, strict=True)]
    probability = search.case_probability
    lines = [f"Candidates: {len(found)}.", *([] if probability is None else [f"Case probability: {probability:.2f}."])]
    rank = max(scores, default=0.0) if probability is None else probability
    return ModelOutput([*lines, search.note], outlines, rank, bool(found))


def _of_nodule_model(plan: Plan, row: Row, scan: Scan) -> ModelOutput:
    if says_no_nodule(row) or not names_a_nodule(row):
        raise row.error("the model needs a mask, a line or a point, to know which nodule is meant.")
    (nodule,) = nodules_of(row, scan, predictions=False)
    prediction = load_risk_model(plan.model_file or BUNDLED).predict_nodule(scan, nodule, row["site"])
    outline = Segment("The nodule", nodule.segment.mask)
    if prediction.probability is None:
        return ModelOutput([f"No prediction: {prediction.missing}"], [outline], None, None)
    lines = [f"{prediction.label}: {prediction.display}, {prediction.verdict}.", *prediction.cautions]
    lines += filter(None, [prediction.meaning])
    return ModelOutput(lines, [outline], prediction.probability, prediction.probability >= prediction.threshold)


def _of_columns(plan: Plan, row: Row, scan: Scan) -> ModelOutput:
    lines, outlines = [], []
    score = row.number(plan.score) if plan.score else None
    if score is not None:
        lines.append(_against_threshold("Score", score, plan.threshold))
    if plan.outlines:
        if not row.is_missing(plan.outlines) and row[plan.outlines].lower() != NO_NODULE:
            segments = read_segments(row.path(plan.outlines), scan, may_be_empty=True)
            parts = [part.mask for one in segments if one.mask.array.size for part in nodules_in(one, scan.hu)]
            # Names and tags in the file may say more than the model did.
            outlines = [Segment(f"Finding {number}", mask) for number, mask in enumerate(parts, 1)]
        lines.append(f"Findings outlined: {len(outlines)}.")
    return ModelOutput(lines, outlines, score, None if score is None else score >= plan.threshold)


def point_in(mask: Volume) -> Point:
    """Find the voxel nearest to the centroid, which itself may lie outside a curved mask."""
    points = mask.to_physical(np.argwhere(mask.array))
    return as_point(points[np.linalg.norm(points - points.mean(axis=0), axis=1).argmin()])


def _against_threshold(name: str, score: float, threshold: float) -> str:
    side = "at or above" if score >= threshold else "below"
    return f"{name}: {score:.3g}, which is {side} the threshold of {threshold:.3g}."
