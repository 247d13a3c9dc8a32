"""`lungworkup demo`: a generated chest with one nodule of each type, clicked and measured."""

from pathlib import Path

from lungworkup.images.demo_chest import demo_chest
from lungworkup.images.files import write_volume
from lungworkup.images.scan import Scan
from lungworkup.nodule.measure import Nodule
from lungworkup.schema.demo import CLICKS
from lungworkup.workup.pipeline import measure_nodules

PHANTOM_FILE = "phantom.nrrd"


def run_demo(out: Path) -> list[Nodule]:
    ct = demo_chest()
    nodules = measure_nodules(Scan(ct), at=CLICKS, out=out)
    write_volume(ct, out / PHANTOM_FILE)
    return nodules
