"""Standard codes where there are any, and our own column names where there are none."""

import zlib

from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from lungworkup.nodule.measure import Nodule

OWN_SCHEME = "99LUNGWORKUP"
STANDARD = {
    "long_axis_mm": codes.SCT.LongAxis,
    "short_axis_mm": codes.SCT.ShortAxis,
    "mean_diameter_mm": codes.SCT.Diameter,
    "volume_mm3": codes.SCT.Volume,
    "mean_hu": codes.DCM.MeanAttenuationCoefficient,
}
UNITS = {
    unit: Code(value, "UCUM", meaning)
    for unit, value, meaning in (
        ("mm", "mm", "millimeter"),
        ("mm²", "mm2", "square millimeter"),
        ("mm³", "mm3", "cubic millimeter"),
        ("mg", "mg", "milligram"),
        ("HU", "[hnsf'U]", "Hounsfield unit"),
        ("days", "d", "day"),
        ("%", "%", "percent"),
        ("", "1", "no units"),
    )
}
LOBES = {"U": codes.SCT.UpperLobeOfLung, "M": codes.SCT.MiddleLobeOfRightLung, "L": codes.SCT.LowerLobeOfLung}
SIDES = {"R": codes.SCT.Right, "L": codes.SCT.Left}
LONGEST_CODE, LONGEST_LABEL_BYTES = 16, 64


def own_code(name: str, meaning: str) -> Code:
    """Make a code in our private scheme. A long name is cut and given a checksum, since readers trip on long codes."""
    if len(name) > LONGEST_CODE or not name.isascii():
        name = f"{name.encode('ascii', 'replace')[:11].decode()}~{zlib.crc32(name.encode()) & 0xFFFF:04x}"
    return Code(name, OWN_SCHEME, as_label(meaning))


def site_of(nodule: Nodule) -> tuple[Code, Code | None]:
    """Give the codes of the nodule's lobe, or else of the lung, and of its side."""
    if lobe := nodule.assessment and nodule.assessment.lobe:
        return LOBES[lobe[1]], SIDES[lobe[0]]
    return codes.SCT.Lung, SIDES[nodule["side"][0].upper()] if nodule["side"] else None


def as_label(text: str) -> str:
    """Fit text to a DICOM label: one short line with no backslash, which would separate values."""
    line = " ".join(text.replace("\\", "/").split()) or "Nodule"
    return line.encode()[:LONGEST_LABEL_BYTES].decode(errors="ignore").rstrip()
