"""`lungworkup demo`: a generated chest with one nodule of each type, clicked and measured."""

from pathlib import Path

from lungworkup.case import measure_nodules
from lungworkup.images.files import write_volume
from lungworkup.images.phantom import Ellipsoid, chest
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Volume
from lungworkup.nodule.measure import Nodule

CLICKS = SOLID_AT, PART_SOLID_AT, GROUND_GLASS_AT = (-78, -22, 20), (80, 28, 8), (-72, 34, -24)
PHANTOM_FILE = "phantom.nrrd"


def demo_chest() -> Volume:
    return chest(
        [
            Ellipsoid(SOLID_AT, (14, 11, 12)),
            Ellipsoid(PART_SOLID_AT, (21, 18, 18), -580),
            Ellipsoid(PART_SOLID_AT, (8, 9, 8)),
            Ellipsoid(GROUND_GLASS_AT, (11, 13, 11), -600),
        ]
    )


def run_demo(out: Path) -> list[Nodule]:
    ct = demo_chest()
    nodules = measure_nodules(Scan(ct), at=CLICKS, out=out)
    write_volume(ct, out / PHANTOM_FILE)
    return nodules
