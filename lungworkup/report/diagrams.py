"""Figures with a layout of their own: the flow chart, Kaplan-Meier curves, the LASSO's curves and the nomogram."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.special import logit

from lungworkup.images.volume import Array
from lungworkup.report.charts import COLOURS, GREY, LINE_INCHES, add_legend, chart_style, wrapped
from lungworkup.stats.estimate import PValue
from lungworkup.stats.lasso import LassoFit
from lungworkup.stats.survival import kaplan_meier

INK = COLOURS[-1]
PROBABILITIES = np.array([0.01, 0.05, *np.arange(1, 10) / 10, 0.95, 0.99])


def flow_chart(start: str, exclusions: Sequence[str], used: str, sets: Sequence[str]) -> Figure:
    """Draw how a table's rows became the sets of a study."""
    width = max(6.2, 1.55 * len(sets))
    side = "\n".join(wrapped(text, 42) for text in exclusions)
    boxes = ["\n".join(wrapped(line, 22) for line in text.splitlines()) for text in sets]
    gap = 0.5 + (0.25 + _height(side) if side else 0)
    height = gap + 0.45 + (0.7 + max(map(_height, boxes)) if boxes else 0)
    with chart_style():
        figure = Figure((width, height + 0.2))
        axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height + 0.1, -0.1))
        axes.set_axis_off()
        middle = width / 2 - (1 if side and len(sets) < 2 else 0)

        def box(x: float, y: float, text: str, **align: str) -> None:
            frame = {"boxstyle": "square,pad=0.5", "facecolor": "white", "edgecolor": INK, "linewidth": 0.8}
            axes.text(x, y, text, {"ha": "center", "va": "top", "fontsize": 8, **align}, bbox=frame)

        def arrow(source: tuple[float, float], target: tuple[float, float]) -> None:
            style = {"arrowstyle": "-|>", "color": INK, "linewidth": 0.8, "shrinkA": 0, "shrinkB": 4}
            axes.annotate("", target, source, arrowprops=style, zorder=1)

        box(middle, 0.05, start)
        arrow((middle, 0.1), (middle, gap + 0.1))
        if side:
            arrow((middle, gap / 2 + 0.15), (middle + 0.3, gap / 2 + 0.15))
            box(middle + 0.3, gap / 2 + 0.15, side, ha="left", va="center")
        box(middle, gap + 0.1, used)
        places = width * (np.arange(len(boxes)) + 0.5) / max(len(boxes), 1)
        if boxes:
            axes.plot([middle, middle, places[0], places[-1]], gap + np.array([0.2, 0.5, 0.5, 0.5]), color=INK, lw=0.8)
        for place, text in zip(places, boxes, strict=True):
            arrow((place, gap + 0.5), (place, gap + 0.85))
            box(place, gap + 0.85, text)
    return figure


def survival_chart(groups: Mapping[str, tuple[Array, Array]], time_label: str, title: str, p: PValue) -> Figure:
    """Draw the Kaplan-Meier curve of each group's times and events, above a table of the numbers at risk."""
    end, names = max(times.max() for times, _ in groups.values()) or 1, [wrapped(name, 20) for name in groups]
    table_inches = LINE_INCHES * len(names) * max(1 + name.count("\n") for name in names)
    width = 3.9 + 0.06 * max(0, max(len(line) for name in names for line in name.splitlines()) - 8)
    ticks = np.array([tick for tick in MaxNLocator(6).tick_values(0, end) if 0 <= tick <= end])
    with chart_style():
        figure, keys = Figure((width, 3.4 + table_inches), layout="constrained"), {}
        axes, table = figure.subplots(2, height_ratios=[2.4, table_inches])
        for row, (name, (times, events)) in enumerate(groups.items()):
            curve = kaplan_meier(times, events)
            steps = np.concatenate([[0], curve.times, [times.max()]])
            survival, low, high = (
                np.pad(np.append(1, y), (0, 1), "edge") for y in (curve.survival, curve.low, curve.high)
            )
            (keys[name],) = axes.step(steps, survival, where="post")
            colour, censored = keys[name].get_color(), times[~events]
            axes.fill_between(steps, low, high, step="post", color=colour, alpha=0.12 * (len(groups) < 4), lw=0)
            axes.plot(censored, survival[np.searchsorted(steps, censored, "right") - 1], "|", color=colour, ms=5)
            for tick in ticks:
                table.text(tick, row, str((times >= tick).sum()), ha="center", va="center", color=colour, fontsize=8)
        limits = -0.04 * end, 1.03 * end
        axes.set(xlabel=time_label, ylabel="Share without the event", xlim=limits, ylim=(0, 1.02), xticks=ticks)
        tested = str(p) and f"Log-rank P {'= ' if str(p)[0].isdigit() else ''}{p!s}"
        axes.set_title("\n".join(filter(None, [wrapped(title, 44), tested])), fontsize=9)
        table.set(xlim=limits, ylim=(len(groups) - 0.5, -0.5), xticks=[], frame_on=False)
        table.set_yticks(range(len(names)), names, fontsize=8)
        table.tick_params(length=0, pad=8)
        table.set_title("Number at risk", fontsize=8, loc="left")
        add_legend(figure, keys)
    return figure


def lasso_chart(fit: LassoFit) -> Figure:
    """Draw the cross-validated deviance and the coefficients against the penalty, with the chosen one marked."""
    x = np.log(fit.lambdas)
    with chart_style():
        figure = Figure((7.0, 3.0), layout="constrained")
        deviance, paths = figure.subplots(1, 2)
        deviance.errorbar(x, fit.deviances, fit.errors, fmt="o", ms=3, color=COLOURS[1], ecolor=GREY, elinewidth=0.8)
        paths.plot(x, fit.path[:, fit.path.any(axis=0)], "-", lw=1)
        for axes, label in ((deviance, "Cross-validated deviance"), (paths, "Coefficient, per SD")):
            axes.axvline(x[fit.chosen], color=GREY, ls="--", lw=1)
            axes.set(xlabel="ln λ", ylabel=label)
    return figure


def nomogram(scales: Mapping[str, Mapping[str, float]], intercept: float) -> Figure:
    """Draw a nomogram. Each scale maps the labels of its ticks to what they add to the log-odds."""
    lowest = {name: min(ticks.values()) for name, ticks in scales.items()}
    per_point = max(max(ticks.values()) - lowest[name] for name, ticks in scales.items()) / 100 or 1
    most = sum(max(ticks.values()) - lowest[name] for name, ticks in scales.items()) / per_point or 100
    points = (logit(PROBABILITIES) - intercept - sum(lowest.values())) / per_point
    totals = [total for total in MaxNLocator(10).tick_values(0, most) if 0 <= total <= most]
    rows = {"Points": {str(point): float(point) for point in range(0, 101, 10)}}
    for name, ticks in scales.items():
        rows[f"{name} "] = {label: (value - lowest[name]) / per_point for label, value in ticks.items()}
    rows["Total points"] = {f"{total:g}": 100 * total / most for total in totals}
    rows["Probability"] = {
        f"{p:g}": 100 * at / most for p, at in zip(PROBABILITIES, points, strict=True) if 0 <= at <= most
    }
    with chart_style():
        figure = Figure((7.2, 0.3 + 0.55 * len(rows)), layout="constrained")
        axes = figure.add_subplot(xlim=(-8, 105), ylim=(len(rows) - 0.5, -0.6), xticks=[], frame_on=False)
        axes.set_yticks(range(len(rows)), [wrapped(name, 30) for name in rows])
        axes.tick_params(length=0)
        for row, ticks in enumerate(rows.values()):
            _add_ruler(axes, row, ticks)
    return figure


def _add_ruler(axes: Axes, row: int, ticks: Mapping[str, float]) -> None:
    """A label takes the first tier with room: above the line, under it, and then further out."""
    if ticks:
        axes.hlines(row, min(ticks.values()), max(ticks.values()), color=INK, lw=1)
    taken_until = dict.fromkeys((-0.1, 0.1, -0.32, 0.32), -np.inf)
    for label, place in sorted(ticks.items(), key=lambda tick: tick[1]):
        half_width = 0.6 * len(label) + 0.4
        if side := next((side for side, end in taken_until.items() if place - half_width > end), 0):
            taken_until[side] = place + half_width
            axes.vlines(place, row, row + side, color=INK, lw=0.8)
            axes.text(
                place,
                row + side + np.copysign(0.03, side),
                label,
                ha="center",
                va="top" if side > 0 else "bottom",
                fontsize=7.5,
            )


def _height(text: str) -> float:
    return 0.135 * (1 + text.count("\n"))
