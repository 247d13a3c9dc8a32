"""What Slicer and the worker say to each other: one line of JSON each way per job."""

import base64
import zlib
from typing import Any, Literal, NotRequired, TypedDict

from lungworkup.schema.annotations import Annotations
from lungworkup.schema.facts import Facts

# Starts each reply, since libraries print to the same stream.
REPLY_MARK = "LungWorkup reply: "

Matrix = list[list[float]]


class PackedMask(TypedDict):
    """A byte per voxel, through `pack`. `affine` takes array indices to the scan's LPS."""

    shape: list[int]
    affine: Matrix
    voxels: str


class PackedSegment(TypedDict):
    name: str
    mask: PackedMask
    solid: PackedMask | None
    solid_found_as: str | None
    annotations: Annotations
    lobes: NotRequired[list[PackedMask]]


class Measured(TypedDict):
    """The masks are on the axes of the scan as it was sent."""

    segment: PackedSegment
    findings: dict[str, Any]
    pleura: dict[str, Any]


class ScanData(TypedDict):
    """`header` is one that an earlier reply gave; without it, `dicom_files` are read for one."""

    array_file: str
    affine: Matrix
    header: dict[str, Any] | None
    dicom_files: list[str]


class Job(TypedDict):
    """A job works on the scan that it brings, or else on the one that the worker holds.

    `action` names a function in `lungworkup.worker`. What only that action needs is in `arguments`.
    """

    action: str
    scan: NotRequired[ScanData]
    solid_threshold_hu: NotRequired[float]
    model: NotRequired[str | None]
    risk_models: NotRequired[list[str]]
    facts: NotRequired[Facts]
    undecided_mm: NotRequired[list[float]]
    point: NotRequired[list[float]]
    segments: NotRequired[list[PackedSegment]]
    out: NotRequired[str]
    title: NotRequired[str]
    arguments: NotRequired[dict[str, Any]]


class Reply(TypedDict, total=False):
    """`header` comes back when a scan was accepted, even if the rest of the job then failed."""

    header: dict[str, Any]
    nodules: list[Measured]
    result: Any
    error: Literal["no nodule", "segment choice", "input", "fault"]
    message: str
    warnings: list[str]


def pack(voxels: bytes) -> str:
    return base64.b64encode(zlib.compress(voxels, 1)).decode()


def unpack(text: str) -> bytes:
    return zlib.decompress(base64.b64decode(text))
