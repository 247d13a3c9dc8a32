"""The worker's action for a nodule's signs and predictions."""

from dataclasses import asdict

from lungworkup.images.scan import Scan
from lungworkup.risk.models import BUNDLED, load_risk_model
from lungworkup.schema.errors import InputError
from lungworkup.schema.jobs import Job, Reply
from lungworkup.worker.nodules import with_pleuras
from lungworkup.workup.pipeline import with_signs


def predict(scan: Scan, job: Job) -> Reply:
    """Predict with the job's risk model, or else the bundled one. The signs come back even if the model fails."""
    (nodule,) = (with_signs(scan, examined) for examined in with_pleuras(scan, job))
    result = {"signs": vars(nodule.signs)}
    try:
        (path,) = job["risk_models"] or [str(BUNDLED)]
        return {"result": result | {"prediction": asdict(load_risk_model(path).predict_nodule(scan, nodule))}}
    except InputError as error:
        return {"result": result | {"problem": str(error)}}
