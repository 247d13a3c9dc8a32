"""Model files by what they do, and the predictions of those that give a probability."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

from lungworkup.images.files import existing
from lungworkup.images.scan import Scan
from lungworkup.model_file import Card, kept_until_changed, read_card
from lungworkup.nodule.measure import Nodule
from lungworkup.risk.table_model import TableModel
from lungworkup.runtime.loading import quick_import
from lungworkup.schema.errors import InputError
from lungworkup.schema.prediction import SUSPICION, Prediction, column_for

BUNDLED = Path(__file__).with_name(f"{SUSPICION}.safetensors")
FUSION, INVASIVENESS = "fusion", "invasiveness"


class RiskModel(Protocol):
    @property
    def card(self) -> Card: ...

    def look_at(self, scan: Scan, nodule: Nodule, /) -> Any: ...

    def predict_nodule(self, scan: Scan, nodule: Nodule, site: str = "", seen: Any = None, /) -> Prediction: ...


@dataclass(frozen=True)
class ChosenModels:
    """The model files in use. None stands for the bundled network."""

    segmenter: Path | None
    detector: Path | None
    risk: list[Path]


def resolve_models(paths: str | Path | Iterable[str | Path] | None, *, predictions: bool = True) -> ChosenModels:
    """Sort model files by their job. The bundled risk model comes first, unless a file predicts the same outcome."""
    by_job: dict[tuple[str, str], Path] = {}
    for path in map(existing, [paths] if isinstance(paths, str | Path) else paths or ()):
        card = read_card(path)
        if (kind := card["kind"]) not in ("segmenter", "detector", FUSION, INVASIVENESS):
            raise InputError(f"{path} is a {kind} model, which does not work on nodules.")
        job = ("model of", str(card.get("outcome")).lower()) if kind in (FUSION, INVASIVENESS) else (kind, "")
        if not by_job.setdefault(job, path).samefile(path):
            raise InputError(f"One {' '.join(job).strip()} can be used, and {by_job[job]} and {path} are two.")
    segmenter, detector = by_job.pop(("segmenter", ""), None), by_job.pop(("detector", ""), None)
    risk = {("model of", SUSPICION): BUNDLED, **by_job} if predictions else {}
    return ChosenModels(segmenter, detector, list(risk.values()))


def with_predictions(
    scan: Scan, measured: Nodule, examined: Callable[[], Nodule], paths: Sequence[Path], site: str = ""
) -> Nodule:
    """Add each model's prediction. `examined` waits for the pleura and signs, while the models look at the image."""
    looks = [(model, model.look_at(scan, measured)) for model in map(load_risk_model, paths)]
    nodule = examined()
    predictions = [model.predict_nodule(scan, nodule, site, seen) for model, seen in looks]
    return replace(nodule, predictions={column_for(prediction.outcome): prediction for prediction in predictions})


def load_risk_model(path: str | Path) -> RiskModel:
    return _kept(path)


def _read(path: Path) -> RiskModel:
    if (kind := read_card(path)["kind"]) == FUSION:
        with quick_import():  # torch, only when it is needed
            from lungworkup.risk.fusion.model import FusionModel

        return FusionModel.read(path)
    if kind != INVASIVENESS:
        raise InputError(f"{path} is a {kind} model, which gives no probability for a nodule.")
    return TableModel(path)


_kept = kept_until_changed(_read, most=8)
