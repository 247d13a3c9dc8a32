"""What the tabs "Train" and "Evaluate" can start, and what each command takes."""

from dataclasses import dataclass

from slicer.i18n import tr as _

from lungworkup.schema.bone import ARCHITECTURES
from LungWorkupLib import application

OUTCOME, ROWS = ("label", "positive"), ("where", "by", "patient")


@dataclass(frozen=True)
class Kind:
    """`options` are those that the form has a row for. A kind that `resumes` goes on in the same folder.

    `checkpoints` are the files there that make its command refuse other data or settings.
    `setting` is the one that puts its model to use in the module `used_in`.
    """

    command: tuple[str, ...]
    title: str
    explanation: str
    options: tuple[str, ...] = ()
    resumes: bool = False
    checkpoints: tuple[str, ...] = ()
    setting: str = ""
    used_in: str = "NoduleRisk"

    @property
    def model_file(self) -> str:
        return f"{self.command[-1]}.safetensors"


PREDICT = Kind(
    ("predict",),
    _("Validate a model on a cohort"),
    _("Scores each row with a frozen model. If the table has the model's outcome, the report compares the two."),
    ("model", *ROWS),
)
EVALUATIONS = (
    Kind(
        ("evaluate",),
        _("Evaluate scores"),
        _("AUC, calibration and paired tests of scores; the baseline table and odds ratios of variables."),
        (*OUTCOME, "score", "variables", "regression", "reference", "group", "agreement", "split", *ROWS),
    ),
    Kind(
        ("evaluate",),
        _("Analyse survival"),
        _("Kaplan–Meier curves, the log-rank test, Cox regression and the C-index. The outcome is the event."),
        (*OUTCOME, "time", "score", "variables", "regression", "reference", "group", "split", *ROWS),
    ),
    PREDICT,
)
TRAININGS = (
    Kind(
        ("train", "fusion"),
        _("Train a fused model"),
        _("Network, radiomics, CT findings and your clinical variables. The table has case, ct, and mask or x, y, z."),
        (*OUTCOME, "clinical", "reference", "params", "shell-mm", "sets", "test-share", *ROWS),
        resumes=True,
        setting=application.RISK_MODEL_SETTING,
    ),
    Kind(
        ("train", "invasiveness"),
        _("Train an invasiveness model"),
        _("Five classifiers in nested cross-validation, on a batch's measurements or on columns that you tick."),
        (*OUTCOME, "columns", "sets", "test-share", "sealed", *ROWS),
        setting=application.RISK_MODEL_SETTING,
    ),
    Kind(
        ("train", "segmenter"),
        _("Fine-tune the segmenter"),
        _("The network that outlines a click. The table has case, ct and mask."),
        resumes=True,
        checkpoints=("checkpoint.pt",),
        setting=application.MODEL_SETTING,
    ),
    Kind(
        ("train", "detector"),
        _("Fine-tune the detector"),
        _("The network that searches a scan. The table has case, ct and mask."),
        resumes=True,
        checkpoints=("proposer.pt", "judges.pt"),
        setting=application.DETECTOR_SETTING,
    ),
    Kind(
        ("train", "bone"),
        _("Train a bone model"),
        _("The table has case, ct and mask, as 'Add to training set' in BoneMetSeg writes it."),
        resumes=True,
        checkpoints=tuple(f"checkpoints/{name}.pt" for name in ("model", *ARCHITECTURES)),
        setting=application.BONE_MODEL_SETTING,
        used_in="BoneMetSeg",
    ),
)
