"""The figures of a study."""

from lungworkup.report.charts import roc_chart


def test_a_roc_curve_that_would_hide_another_is_dashed():
    scores = {"smooth": [1, 2, 3, 4, 5, 6], "tied": [1, 1, 2, 3, 3, 4], "other": [1, 2, 4, 3, 5, 6]}
    _, *curves = roc_chart([0, 0, 0, 1, 1, 1], scores).axes[0].lines
    assert [curve.is_dashed() for curve in curves] == [False, True, False]
