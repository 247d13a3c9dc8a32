"""`lungworkup demo`: a generated chest with one nodule of each type, clicked and measured."""

from pathlib import Path

from lungworkup.images.demo_chest import demo_chest
from lungworkup.images.files import write_volume
from lungworkup.images.scan import Scan
from lungworkup.runtime.staging import staged
from lungworkup.schema.demo import CLICKS
from lungworkup.workup.api import measure_nodules
from lungworkup.workup.result import Workup

PHANTOM_FILE = "phantom.nrrd"


def run_demo(out: Path) -> Workup:
    ct = demo_chest()
    nodules = measure_nodules(Scan(ct), at=CLICKS, out=out)
    with staged(out) as folder:
        write_volume(ct, folder / PHANTOM_FILE)
    return nodules
