"""The report of `lungworkup train bone`."""

from collections.abc import Mapping

from matplotlib.figure import Figure

from lungworkup.bone.scoring import HIT_IOU, froc, measures
from lungworkup.bone.training.evaluation import (
    FALSE_POSITIVES_PER_CASE,
    FEWEST_FOR_A_PROBABILITY,
    HeldOut,
    chosen_threshold,
)
from lungworkup.cohort.splits import TEST, VALIDATION
from lungworkup.model_file import Card
from lungworkup.report.charts import add_legend, chart_style, new_chart, roc_chart
from lungworkup.report.study import Cell, StudyReport
from lungworkup.schema.bone import SYNTHETIC_NOTE

THIS, AT_START = "This model", "The starting model"
HEADER = ["Scans", "Lesions", "Threshold", "Sensitivity", "False positives per case", "Dice", "IoU"]
HEADER += ["Dice of all lesions", "Case AUC"]
NOTE = (
    f"A lesion is found when a candidate overlaps it with an IoU above {HIT_IOU}, and every other candidate is a false "
    "positive. Dice and IoU are means over the lesions found; 'Dice of all lesions' also counts the missed ones. "
    "The case AUC ranks scans by their best score. Intervals are 95%, and allow for several lesions in a patient. "
    "Outlines that began as a model's candidates favour that model."
)
FROC_LIMIT = 16


def training_report(
    card: Card, results: Mapping[str, Mapping[str, HeldOut]], thresholds: Mapping[str, float]
) -> StudyReport:
    """Build the report. `results` are by split and then by model. Others than THIS and AT_START are ablations."""
    training = card["training"]
    report = StudyReport("Bone lesion model", card["network"])
    report.text(
        f"Trained for {training['steps']} steps, {'by fine-tuning' if training['started_from'] else 'from scratch'},",
        f"on {training['scans']} scans of {training['patients']} patients, with {training['lesions']} lesions;",
        f"{training['negative_scans']} of the scans had none.",
        f"Data: {card['training_data']}. Outlined by: {card['labelled_by']}.",
    )
    if card["synthetic"]:
        report.caution(SYNTHETIC_NOTE)
    if not card["case_model"]:
        report.caution(
            "It gives no case-level probability. That takes real cases which the model tells apart, with at least "
            f"{FEWEST_FOR_A_PROBABILITY} positive and as many negative scans both in validation and in test."
        )
    if chosen_threshold(results[VALIDATION][THIS]) is None:
        report.caution(
            f"It found no validation lesion within {FALSE_POSITIVES_PER_CASE} false positives per case, "
            f"so its threshold of {card['threshold']:.2f} is a default that these cases did not set."
        )
    if not results[TEST][THIS].cases:
        report.caution("No patient was held out for testing, so this model is untested.")
    for split in (TEST, VALIDATION):
        if results[split][THIS].cases:
            _add_split(report, split, results[split], thresholds)
    return report


def _add_split(
    report: StudyReport, split: str, results: Mapping[str, HeldOut], thresholds: Mapping[str, float]
) -> None:
    report.heading(f"{split.title()} patients")
    if split == VALIDATION:
        report.text(
            f"The thresholds were chosen here, for at most {FALSE_POSITIVES_PER_CASE} false positives per case,",
            "so these figures are optimistic.",
        )
    main = {name: result for name, result in results.items() if name in (THIS, AT_START)}
    ablations = {name: result for name, result in results.items() if name not in main}
    for stem, caption, models in (
        (split, "Lesions and cases", main),
        (f"{split}_ablation", "Ablations, all from scratch", ablations),
    ):
        if models:
            rows = [[name, *_figures(result, thresholds[name])] for name, result in models.items()]
            report.table(stem, caption, ["Model", *HEADER], rows, NOTE if models is main else "")
    this = results[THIS]
    if this.positive.any():
        curves = {name: froc(result.cases) for name, result in results.items()}
        points = ((name, *point) for name, curve in curves.items() for point in curve)
        report.data(f"{split}_froc", ["model", "threshold", "false_positives_per_case", "sensitivity"], points)
        report.figure(f"{split}_froc", "FROC", _froc_chart(curves))
    if this.of_rarer_kind:
        evidence = {name: result.evidence for name, result in main.items()}
        report.figure(f"{split}_roc", "Case-level ROC", roc_chart(this.positive, evidence))
    per_case = ((row, measures([case], thresholds[THIS])) for row, case in zip(this.rows, this.cases, strict=True))
    report.data(
        f"{split}_cases",
        ["case", "lesions", "found", "false_positives", "dice"],
        (
            [row["case"], each.lesions, each.found, round(each.false_positives_per_case), each.dice]
            for row, each in per_case
        ),
    )


def _figures(result: HeldOut, threshold: float) -> list[Cell]:
    found = measures(result.cases, threshold)
    return [
        len(result.cases),
        found.lesions,
        threshold,
        result.sensitivity(threshold),
        found.false_positives_per_case,
        found.dice,
        found.iou,
        found.dice_of_all_lesions,
        result.case_auc(),
    ]


def _froc_chart(curves: Mapping[str, list[tuple[float, float, float]]]) -> Figure:
    with chart_style():
        figure, axes = new_chart("False positives per case", "Lesion sensitivity")
        for name, curve in curves.items():
            _, false_positives, sensitivity = zip((1, 0, 0), *curve, strict=True)
            ends = max(FROC_LIMIT, false_positives[-1]), sensitivity[-1]
            axes.step([*false_positives, ends[0]], [*sensitivity, ends[1]], where="post", label=name)
        axes.set(xlim=(-0.2, FROC_LIMIT), ylim=(-0.02, 1.02))
        add_legend(figure, {str(line.get_label()): line for line in axes.lines})
    return figure
