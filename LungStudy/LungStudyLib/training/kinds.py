"""What the section "Train and evaluate" can start, and what each command takes."""

from dataclasses import dataclass

from lungworkup.schema.bone import ARCHITECTURES

EVALUATE, PREDICT = "evaluate", "predict"
RISK_KINDS = ("fusion", "invasiveness")


@dataclass(frozen=True)
class Kind:
    """`options` are those that the form has a row for. A kind that `resumes` goes on in the same folder.

    `checkpoints` are the files there that make its command refuse other data or settings.
    """

    title: str
    explanation: str
    options: tuple[str, ...] = ()
    resumes: bool = True
    checkpoints: tuple[str, ...] = ()


KINDS = {
    "fusion": Kind(
        "Train a fused model",
        "Network, radiomics and CT findings, for an outcome of yours. The table has case, ct, and mask or x, y, z.",
        ("label", "positive", "patient"),
    ),
    "invasiveness": Kind(
        "Train an invasiveness model",
        "Five classifiers in nested cross-validation, on a batch's measurements or on columns that you tick.",
        ("label", "positive", "patient", "columns", "sealed"),
        resumes=False,
    ),
    "segmenter": Kind(
        "Fine-tune the segmenter",
        "The network that outlines a click. The table has case, ct and mask.",
        checkpoints=("checkpoint.pt",),
    ),
    "detector": Kind(
        "Fine-tune the detector",
        "The network that searches a scan. The table has case, ct and mask.",
        checkpoints=("proposer.pt", "judges.pt"),
    ),
    "bone": Kind(
        "Train a bone model",
        "The table has case, ct and mask, as 'Add to training set' writes it.",
        checkpoints=tuple(f"checkpoints/{name}.pt" for name in ("model", *ARCHITECTURES)),
    ),
    PREDICT: Kind(
        "Validate a model on a cohort",
        "Scores each row with a frozen model. If the table has the model's label, the report compares the two.",
        ("model", "patient"),
        resumes=False,
    ),
    EVALUATE: Kind(
        "Evaluate scores",
        "AUC, calibration and paired tests of scores; the baseline table and odds ratios of variables.",
        ("label", "positive", "patient", "score", "variables"),
        resumes=False,
    ),
}
