"""The worker's action for the lungs of the 3D view."""

from lungworkup.anatomy.lobes import lobe_masks
from lungworkup.anatomy.lungs import lungs_of
from lungworkup.images.scan import Scan
from lungworkup.schema.jobs import Job, Reply
from lungworkup.worker.packing import packed_mask


def lobes(scan: Scan, _job: Job) -> Reply:
    """Give a coarse mask for each lobe, and none for a crop."""
    masks = lobe_masks(scan) if lungs_of(scan).is_whole_chest else {}
    return {"result": {name: packed_mask(mask, mask) for name, mask in masks.items()}}
