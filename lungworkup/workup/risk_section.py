"""The part of report.html that gives a nodule's CT findings and predictions."""

from html import escape

from lungworkup.images.scan import Scan
from lungworkup.nodule.measure import Nodule
from lungworkup.report.pictures import attention_svg
from lungworkup.schema.prediction import Prediction

BAR_EM_PER_LOG_ODDS, LONGEST_BAR_EM = 2.5, 6


def predictions_html(scan: Scan, nodule: Nodule) -> str:
    return "".join(_prediction(scan, nodule, prediction) for prediction in nodule.predictions.values())


def _prediction(scan: Scan, nodule: Nodule, prediction: Prediction) -> str:
    figure = ""
    if prediction.attention:
        picture = attention_svg(scan.hu, nodule, prediction.attention)
        figure = f"<figure>{picture}<figcaption>Where the network looked</figcaption></figure>"
    drivers = "".join(
        f'<tr><th>{escape(label)}</th><td><span class="bar {"up" if change > 0 else "down"}" '
        f'style="width:{min(abs(change) * BAR_EM_PER_LOG_ODDS, LONGEST_BAR_EM):.2f}em"></span> '
        f"{format(change, '+z.2f').replace('-', '−')}</td></tr>"
        for label, change in prediction.main_drivers
    )
    return (
        f"<section><h2>{escape(nodule.name)} <span>{escape(prediction.label.lower())}</span></h2>"
        f'<div class="lists">{figure}<div class="prediction">'
        f'<p><b class="probability">{escape(prediction.display)}</b> '
        f"{escape(prediction.verdict)}</p><p>{escape(prediction.meaning)}</p>"
        + (f"<h3>What moved the log-odds most</h3><table>{drivers}</table>" if drivers else "")
        + "</div></div></section>"
    )
