"""A generated chest, and the same 120 days later: one nodule has grown, one is stable, one is new and one has gone."""

import json

import numpy as np

from lungworkup.images.phantom import Ellipsoid, chest
from lungworkup.images.volume import Volume
from Testing.builders import write_dicom

DAYS, VOLUME_RATIO = 120, 2.0
GROWN, STABLE, VANISHED, NEW = np.array([(-78, -22, 20), (80, 28, 8), (-72, 34, -24), (70, -30, 30)])
SHIFT = np.array([12.0, -7, 140])
IDENTITY = {"PatientName": "Doe^Jane", "PatientID": "MRN7731905", "SeriesDescription": "Thorax Doe"}


def two_chests():
    def one(scale, absent):
        # An absent nodule is drawn as lung, so that both chests get the same vessels.
        sizes = {"grown": 10 * scale, "stable": 12, "vanished": 8, "new": 7}
        shapes = [Ellipsoid(at, [18] * 3, -860) for at in (GROWN, STABLE, VANISHED, NEW)]
        present = zip((GROWN, STABLE, VANISHED, NEW), sizes.items(), strict=True)
        return chest(shapes + [Ellipsoid(at, [mm] * 3) for at, (name, mm) in present if name != absent])

    prior, current = one(1, "new"), one(VOLUME_RATIO ** (1 / 3), "vanished")
    affine = current.affine.copy()
    affine[:3, 3] += SHIFT
    return prior, Volume(current.array, affine)


def write_case(prior, current, points, out):
    """Both as DICOM under out/dicom, and where their nodules are in out/case.json."""
    series = ["1.2.826.0.1.3680043.8.498.71", "1.2.826.0.1.3680043.8.498.72"]
    for number, (ct, date, uid) in enumerate(zip((prior, current), ("20240101", "20240430"), series, strict=True), 1):
        write_dicom(
            ct, out / "dicom" / str(number), StudyDate=date, SeriesInstanceUID=uid, SeriesNumber=number, **IDENTITY
        )
    case = {name: np.asarray(point, float).tolist() for name, point in points.items()}
    (out / "case.json").write_text(json.dumps(case | {"series": series, "days": DAYS}))
    return out / "dicom"


POINTS = {
    "grown before": GROWN,
    "vanished": VANISHED,
    "grown": GROWN + SHIFT,
    "stable": STABLE + SHIFT,
    "new": NEW + SHIFT,
}
