"""The results of a scan's costly steps, kept by their inputs, so that a reader's change redoes only what it affects."""

from collections.abc import Callable
from typing import Any, TypeVar

from lungworkup.images.masks import crop_to_bbox, fingerprint
from lungworkup.images.volume import Volume

T = TypeVar("T")

# A few for each nodule of a scan that is full of metastases.
MOST_RESULTS = 600


class Memo:
    """Holds the latest results for one scan."""

    def __init__(self) -> None:
        self._results: dict[str, Any] = {}

    def get(self, inputs: object, compute: Callable[[], T]) -> T:
        """Return the result that is kept for these plain values, or else compute and keep it."""
        key = repr(inputs)
        self._results[key] = result = self._results.pop(key) if key in self._results else compute()
        if len(self._results) > MOST_RESULTS:
            del self._results[next(iter(self._results))]
        return result


def identity(mask: Volume | None) -> object:
    """Return plain values that tell masks apart by their voxels and place, whatever their order of axes or margins."""
    if mask is None:
        return None
    cropped = crop_to_bbox(mask.canonical())
    return fingerprint(cropped), (cropped.affine.round(3) + 0.0).tolist() if cropped.array.size else None
