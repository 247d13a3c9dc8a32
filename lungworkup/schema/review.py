"""What is kept with a bone lesion besides its outline, as `bone` in its segment's annotations."""

from typing import TypedDict


class Review(TypedDict, total=False):
    """A lesion that a reader drew has no score, and counts as accepted.

    `site`, `side` and `level` are there only if a reader set them. An empty side or level is one that they cleared.
    """

    status: str
    score: float
    site: str
    side: str
    level: str
