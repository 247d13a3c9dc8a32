"""The figures of a reader study's report."""

import numpy as np
from matplotlib.figure import Figure

from lungworkup.reader_study.measures import Measure
from lungworkup.reader_study.readings import Readings
from lungworkup.report.charts import COLOURS, GREY, chart_style, new_chart


def readers_chart(readings: Readings, measure: Measure) -> Figure:
    """Draw a line for each reader and for the mean, with a dot and its interval for each round."""
    readers = list(dict.fromkeys(series.reader for series in readings.series))
    pairs = readings.pairs()
    with chart_style():
        figure, axes = new_chart(measure.title, "", (3.8, max(3.6, 1.2 + 0.3 * len(readers))))
        dots = []
        for side, round_ in enumerate(readings.rounds):
            series = readings.of_round(round_)
            mean = measure.mean([pair[side] for pair in pairs] or series)
            estimates = [*map(measure.of, series), mean]
            places = np.array([*(readers.index(one.reader) for one in series), len(readers)])
            places = places + 0.26 * (side - (len(readings.rounds) - 1) / 2)
            colour = COLOURS[side]
            axes.hlines(places, [one.low for one in estimates], [one.high for one in estimates], colour, linewidth=1)
            dots += axes.plot([one.value for one in estimates], places, "os"[side], color=colour, markersize=4.5)
        axes.axhline(len(readers) - 0.5, color=GREY, linewidth=0.6)
        axes.set_yticks(range(len(readers) + 1), [*(name[:24] for name in readers), "Mean"])
        axes.invert_yaxis()
        figure.legend(dots, readings.rounds, loc="outside upper center", ncols=2)
    return figure
