"""Segment tags that tie a solid part to its nodule, alike in a scene and in a .seg.nrrd."""

import json
from typing import Any
from urllib.parse import quote, unquote

# Version 2 added the reader's type, calipers, single tags, growth verdict and merges.
FORMAT_VERSION = 2

FORMAT = "LungWorkup.Format"
# The ID of the segment that outlines the whole nodule.
SOLID_PART_OF = "LungWorkup.SolidPartOf"
# The fingerprint of the solid part as it was found. While they match, nobody has edited it.
FOUND_AS = "LungWorkup.FoundAs"
# In a scene, on an outline: the findings, and a digest of what they were measured from.
RESULT = "LungWorkup.Result"
PLEURA_RESULT = "LungWorkup.PleuraResult"
RISK_RESULT = "LungWorkup.RiskResult"
# On an outline: what the reader has said about it.
READING = "LungWorkup.Reading"


def encode(value: object) -> str:
    """JSON, quoted because a saved tag is cut at "|"."""
    return quote(json.dumps(value, separators=(",", ":")), safe='{}[]",:')


def decode(text: str | None) -> Any:
    return json.loads(unquote(text or "{}"))
