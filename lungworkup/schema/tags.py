"""Segment tags that tie a solid part to its nodule, alike in a scene and in a .seg.nrrd."""

FORMAT_VERSION = 1

FORMAT = "LungWorkup.Format"
# The ID of the segment that outlines the whole nodule.
SOLID_PART_OF = "LungWorkup.SolidPartOf"
# The fingerprint of the solid part as it was found. While they match, nobody has edited it.
FOUND_AS = "LungWorkup.FoundAs"
# In a scene, on an outline: the findings, and a digest of what they were measured from.
RESULT = "LungWorkup.Result"
