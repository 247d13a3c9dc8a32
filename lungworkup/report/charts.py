"""The figures of a study. Each takes a mapping from a curve's name to its data, and gives a matplotlib Figure."""

import io
import math
import textwrap
import warnings
from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.rcsetup import cycler
from matplotlib.ticker import LogLocator, MaxNLocator
from numpy.typing import ArrayLike
from sklearn.metrics import roc_curve

from lungworkup.images.volume import Array
from lungworkup.stats.auc import auc
from lungworkup.stats.calibration import DECISION_THRESHOLDS, calibration_curve, net_benefit
from lungworkup.stats.estimate import Estimate

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#8c6d31", "#1c2430")
GREY = "#8a94a3"
SIZE_INCHES, LINE_INCHES = (3.7, 3.7), 0.18
STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(linestyle=["-", "--", ":"]) * cycler(color=COLOURS),
    "legend.frameon": False,
    "legend.fontsize": 8,
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "lungworkup",
}

Scores = Mapping[str, ArrayLike]


def chart_style() -> AbstractContextManager[None]:
    """Apply the reports' style to the figures that are drawn within."""
    return rc_context(STYLE)


def new_chart(x_label: str, y_label: str, size: tuple[float, float] = SIZE_INCHES) -> tuple[Figure, Axes]:
    figure = Figure(size, layout="constrained")
    return figure, figure.add_subplot(xlabel=x_label, ylabel=y_label)


def add_legend(figure: Figure, keys: Mapping[str, Artist]) -> None:
    """Put the legend under the axes, where it covers no curve, and make the figure that much taller."""
    labels = [wrapped(name, 52) for name in keys]
    longest = max(len(line) for label in labels for line in label.splitlines() or [""])
    columns = max(1, min(len(labels), int(figure.get_figwidth() / (0.55 + 0.062 * longest))))
    lines = sum(1 + label.count("\n") for label in labels)
    figure.set_figheight(figure.get_figheight() + LINE_INCHES * math.ceil(lines / columns))
    figure.legend(keys.values(), labels, loc="outside lower center", ncols=columns, columnspacing=1)


def wrapped(text: str, width: int) -> str:
    return "\n".join(textwrap.wrap(text, width))


def rendered(figure: Figure, kind: str) -> bytes:
    content = io.BytesIO()
    with chart_style(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(content, format=kind, dpi=300, metadata={"Date": None} if kind == "svg" else None)
    return content.getvalue()


def roc_chart(labels: ArrayLike, scores: Scores, points: Mapping[str, tuple[float, float]] | None = None) -> Figure:
    """Draw ROC curves. `points` are (sensitivity, specificity), and one that is named as a curve is marked on it."""
    with chart_style():
        figure, axes = _unit_square("1 − specificity", "Sensitivity")
        lines = _add_roc_curves(axes, labels, scores)
        keys = {f"{name}, AUC {auc(labels, values):.3f}": lines[name] for name, values in scores.items()}
        for name, (sensitivity, specificity) in (points or {}).items():
            if name in lines:
                axes.plot(1 - specificity, sensitivity, "o", color=lines[name].get_color())
            else:
                (keys[name],) = axes.plot(1 - specificity, sensitivity, "D")
        add_legend(figure, keys)
    return figure


def roc_panels(panels: Mapping[str, tuple[ArrayLike, Scores]]) -> Figure:
    """Draw the same models' ROC curves for several sets of labels and scores, side by side, with one legend."""
    columns = 2 if len(panels) == 4 else min(len(panels), 3)
    rows = math.ceil(len(panels) / columns)
    with chart_style():
        figure, keys = Figure((max(2.6 * columns, 3.8), 2.8 * rows + 1.1 * (columns == 1)), layout="constrained"), {}
        for number, (title, (labels, scores)) in enumerate(panels.items(), 1):
            axes = figure.add_subplot(rows, columns, number, xlabel="1 − specificity", ylabel="Sensitivity")
            _add_diagonal(axes)
            axes.set_title(wrapped(title, 34), fontsize=9)
            keys = _add_roc_curves(axes, labels, scores)
            for order, line in enumerate(keys.values()):
                line.set_linewidth(1.1 if order else 2.2)
        add_legend(figure, keys)
    return figure


def line_chart(curves: Mapping[str, tuple[ArrayLike, ArrayLike]], x_label: str, y_label: str) -> Figure:
    with chart_style():
        figure, axes = new_chart(x_label, y_label)
        add_legend(figure, {name: axes.plot(x, y, lw=1.2)[0] for name, (x, y) in curves.items()})
    return figure


def calibration_chart(labels: ArrayLike, probabilities: Scores, patients: ArrayLike | None = None) -> Figure:
    with chart_style():
        figure, axes = _unit_square("Predicted probability", "Observed share")
        lines = []
        for values in probabilities.values():
            predicted, observed = zip(*calibration_curve(labels, values, patients), strict=True)
            lines += axes.plot(predicted, [share.value for share in observed], marker="o", markersize=4)
            ends = [share.low for share in observed], [share.high for share in observed]
            axes.vlines(predicted, *ends, color=lines[-1].get_color(), alpha=0.35, linewidth=1)
        add_legend(figure, dict(zip(probabilities, lines, strict=True)))
    return figure


def decision_chart(labels: ArrayLike, probabilities: Scores) -> Figure:
    prevalence = float(np.asarray(labels, bool).mean())
    with chart_style():
        figure, axes = new_chart("Threshold probability", "Net benefit")
        lines = [axes.plot(DECISION_THRESHOLDS, net_benefit(labels, values))[0] for values in probabilities.values()]
        lines += axes.plot(DECISION_THRESHOLDS, net_benefit(labels, np.ones(np.shape(labels))), "--", color=GREY, lw=1)
        lines.append(axes.axhline(0, color=GREY, lw=1))
        axes.set(xlim=(0, 1), ylim=(-0.2 * prevalence, 1.15 * prevalence))
        add_legend(figure, dict(zip([*probabilities, "Treat all", "Treat none"], lines, strict=True)))
    return figure


def bar_chart(values: Mapping[str, float | Estimate], axis_label: str) -> Figure:
    """Draw horizontal bars from top to bottom. An Estimate has a whisker."""
    bars = {name: value if isinstance(value, Estimate) else Estimate(value) for name, value in values.items()}
    with chart_style():
        figure, axes = _whiskers(bars, axis_label, 0)
        axes.barh(range(len(bars)), [bar.value for bar in bars.values()], 0.65, color=COLOURS[0])
    return figure


def forest_chart(ratios: Mapping[str, Estimate], axis_label: str) -> Figure:
    """Draw ratios with their intervals, on a logarithmic axis."""
    with chart_style():
        figure, axes = _whiskers(ratios, axis_label, 1)
        axes.plot([ratio.value for ratio in ratios.values()], range(len(ratios)), "s", color=COLOURS[0])
        axes.set_xscale("log")
        lowest, highest = axes.get_xlim()
        ticks = (1,) if highest > 300 * lowest else (1, 2, 5)
        axes.xaxis.set_major_locator(LogLocator(subs=ticks) if highest > 8 * lowest else MaxNLocator(5))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
    return figure


def auc_chart(areas: Mapping[str, Estimate]) -> Figure:
    """Draw AUCs with their intervals, against chance."""
    with chart_style():
        figure, axes = _whiskers(areas, "AUC", 0.5)
        axes.plot([area.value for area in areas.values()], range(len(areas)), "s", color=COLOURS[0])
    return figure


def _add_roc_curves(axes: Axes, labels: ArrayLike, scores: Scores) -> dict[str, Line2D]:
    """A curve that would hide an earlier one, as when a model is size alone, is dashed."""
    lines: dict[str, Line2D] = {}
    for name, values in scores.items():
        curve = _corners(np.column_stack(roc_curve(np.asarray(labels, bool), values)[:2]))
        hides_another = any(np.array_equal(curve, line.get_xydata()) for line in lines.values())
        (lines[name],) = axes.plot(*curve.T)
        if hides_another:
            lines[name].set_dashes((2, 2))
    return lines


def _corners(curve: Array) -> Array:
    """Drop the points on straight stretches, which tied scores leave in other places on the same curve."""
    x, y = np.diff(curve, axis=0).T
    return curve[np.r_[True, ~np.isclose(x[:-1] * y[1:], y[:-1] * x[1:], atol=1e-14), True]]


def _whiskers(estimates: Mapping[str, Estimate], axis_label: str, neutral: float) -> tuple[Figure, Axes]:
    names = [wrapped(name, 48) for name in estimates]
    row_inches = 0.09 + 0.15 * max((1 + name.count("\n") for name in names), default=1)
    width = 3.4 + 0.068 * min(max(map(len, names), default=0), 48)
    figure, axes = new_chart(axis_label, "", (width, 0.9 + row_inches * max(len(estimates), 3)))
    places, ends = range(len(estimates)), np.array([(each.low, each.high) for each in estimates.values()])
    axes.hlines(places, *ends.reshape(-1, 2).T, color=COLOURS[-1], linewidth=1)
    axes.axvline(neutral, color=GREY, lw=1)
    axes.set_yticks(places, names)
    axes.set_ylim(len(estimates) - 0.4, -0.6)
    return figure, axes


def _unit_square(x_label: str, y_label: str) -> tuple[Figure, Axes]:
    figure, axes = new_chart(x_label, y_label)
    _add_diagonal(axes)
    return figure, axes


def _add_diagonal(axes: Axes) -> None:
    axes.plot([0, 1], [0, 1], ":", color=GREY, lw=1)
    # With a fixed aspect, the layout would let the legend cover the axis label.
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
