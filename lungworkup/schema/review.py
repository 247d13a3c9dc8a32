"""What is kept with a bone lesion besides its outline, as `bone` in its segment's annotations."""

from typing import TypedDict


class Review(TypedDict, total=False):
    """A lesion that a reader drew has no score, and counts as accepted. `site` is there only if a reader set it."""

    status: str
    score: float
    site: str
