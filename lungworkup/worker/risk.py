"""The worker's action for a nodule's signs and predictions."""

from dataclasses import asdict, replace
from pathlib import Path

from lungworkup.images.scan import Scan
from lungworkup.risk.models import BUNDLED
from lungworkup.schema.errors import InputError
from lungworkup.schema.jobs import Job, Reply
from lungworkup.worker.nodules import options_of, segments_of
from lungworkup.workup.pipeline import work_up


def predict(scan: Scan, job: Job) -> Reply:
    """Predict with the job's risk model, or else the bundled one. The signs come back even if the model fails."""
    segments, options = segments_of(job), options_of(scan, job, predictions=False)
    models = [Path(path) for path in job["risk_models"]] or [BUNDLED]
    try:
        (nodule,) = work_up(scan, segments, replace(options, risk_models=models))
    except InputError as error:
        (nodule,) = work_up(scan, segments, options)
        return {"result": {"signs": vars(nodule.signs), "problem": str(error)}}
    (prediction,) = nodule.predictions.values()
    return {"result": {"signs": vars(nodule.signs), "prediction": asdict(prediction)}}
