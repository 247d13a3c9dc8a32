"""A nodule's tags one by one: those that were found, with those that the reader has changed, added or rejected."""

import math
from collections.abc import Sequence

from lungworkup.schema.annotations import Annotations
from lungworkup.schema.pleura import SAME_TAG_MM, SingleTag, Trace


def rejected_feet(annotations: Annotations) -> Trace:
    return [tag["foot"] for tag in annotations.get("tags", []) if tag["type"] is None]


def settled_tags(proposed: Sequence[SingleTag], annotations: Annotations) -> list[SingleTag]:
    """List the tags by type and then by width, with the rejected ones last. The reader's replaces one at its foot."""
    others, own = list(proposed), []
    for said in annotations.get("tags", []):
        tag: SingleTag = {"foot": said["foot"], "path": said["path"], "type": said["type"], "by_reader": True}
        distances = [math.dist(found["foot"], tag["foot"]) for found in others]
        if min(distances, default=math.inf) <= SAME_TAG_MM:
            tag = others.pop(distances.index(min(distances))) | tag
        own.append(tag)
    return sorted(others + own, key=lambda tag: (-(tag["type"] or 0), -tag.get("width_mm", 0)))
