"""A volume's bone lesions as they live in the scene: one segmentation, whose tags hold reviews and measurements."""

import zlib
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from itertools import count
from typing import Any

import numpy as np

from lungworkup.schema import bone, tags
from lungworkup.schema.errors import InputError
from lungworkup.schema.jobs import PackedMask, PackedSegment, unpack
from lungworkup.schema.review import Review
from LungWorkupLib.scene.drawings import LESIONS_OF
from LungWorkupLib.scene.nodule_store import segmentation_of
from LungWorkupLib.scene.scene_scan import Node, SceneScan
from LungWorkupLib.scene.segments import LABELMAP, read_mask, read_segment, tag, write_mask

SKELETON_ROLE = "LungWorkup.Skeleton"
SEARCH_ATTRIBUTE, RESULT_TAG = "LungWorkup.BoneSearch", "LungWorkup.BoneResult"
BONES_WITHIN_MM = 10

# Reading a mask takes a pass over its whole layer, so its checksum is kept until that layer changes.
_checksums: dict[tuple[str, str], tuple[object, int]] = {}


@dataclass(frozen=True)
class SceneLesion:
    """`values` lack the measurements until it is measured, or when `caution` says why it cannot be."""

    segment_id: str
    name: str
    values: Mapping[str, Any]
    caution: str | None

    def __getitem__(self, name: str) -> Any:
        return self.values.get(name)

    @property
    def is_measured(self) -> bool:
        return "volume_mm3" in self.values


class LesionStore:
    """The scene is its only state, so undo, reopening and edits made elsewhere need no special care."""

    def __init__(self, volume: Node) -> None:
        self.scan = SceneScan(volume)

    @property
    def segmentation(self) -> Node | None:
        return segmentation_of(self.scan, LESIONS_OF, tags.FORMAT, tags.FORMAT_VERSION)

    @property
    def ids(self) -> list[str]:
        return list(node.GetSegmentation().GetSegmentIDs()) if (node := self.segmentation) else []

    @property
    def search(self) -> bone.Search | None:
        """None until a model has searched this volume."""
        stored = tags.decode(node.GetAttribute(SEARCH_ATTRIBUTE)) if (node := self.segmentation) else None
        return bone.Search(**stored) if stored else None

    @search.setter
    def search(self, search: bone.Search) -> None:
        self.node().SetAttribute(SEARCH_ATTRIBUTE, tags.encode(asdict(search)))

    @property
    def skeleton(self) -> Node | None:
        """The user's segmentation of the bones, whose segments' names give the sites."""
        return node.GetNodeReference(SKELETON_ROLE) if (node := self.segmentation) else None

    @skeleton.setter
    def skeleton(self, skeleton: Node | None) -> None:
        if skeleton and not _named_bones(skeleton):
            raise InputError(f"No segment of '{skeleton.GetName()}' is named after a bone, such as 'rib' or 'spine'.")
        if skeleton:
            skeleton.CreateBinaryLabelmapRepresentation()
        self.node().SetNodeReferenceID(SKELETON_ROLE, skeleton.GetID() if skeleton else None)

    def lesion(self, segment_id: str) -> SceneLesion:
        segment, review = self._segment(segment_id), self.review(segment_id)
        result = tags.decode(tag(segment, RESULT_TAG)) if self.is_current(segment_id) else {}
        said = {"status": bone.ACCEPTED, "score": None, **review} | (
            {"site_source": "reader"} if "site" in review else {}
        )
        return SceneLesion(segment_id, segment.GetName(), result.get("values", {}) | said, result.get("caution"))

    def review(self, segment_id: str) -> Review:
        return bone.checked(tags.decode(tag(self._segment(segment_id), tags.READING)).get("bone", {}))

    def set_review(self, segment_id: str, review: Review) -> None:
        segment, status = self._segment(segment_id), bone.checked(review).get("status", bone.ACCEPTED)
        segment.SetTag(tags.READING, tags.encode({"bone": review}))
        segment.SetColor(bone.COLOURS[status])
        self.node().GetDisplayNode().SetSegmentVisibility3D(segment_id, status != bone.REJECTED)

    def add(self, name: str, mask: PackedMask, review: Review) -> str:
        segmentation = self.node().GetSegmentation()
        taken = {segmentation.GetSegment(segment_id).GetName() for segment_id in self.ids}
        if not name or name in taken:
            stem = "Candidate" if review.get("status") == bone.CANDIDATE else "Lesion"
            name = next(free for number in count(1) if (free := f"{stem} {number}") not in taken)
        segment_id = segmentation.AddEmptySegment("", name)
        write_mask(self.node(), segment_id, mask, self.scan)
        self._segment(segment_id).SetTag(tags.FOUND_AS, self._fingerprint(segment_id))
        self.set_review(segment_id, review)
        return segment_id

    def is_untouched(self, segment_id: str) -> bool:
        """A candidate that nobody has judged, given a site or redrawn, so that dropping it loses no work."""
        review, found_as = self.review(segment_id), tag(self._segment(segment_id), tags.FOUND_AS)
        is_unread = review.get("status") == bone.CANDIDATE and "site" not in review
        return is_unread and found_as == self._fingerprint(segment_id)

    def packed(self, segment_id: str) -> PackedSegment:
        return read_segment(self.node(), segment_id, self.scan)

    def bones_near(self, mask: PackedMask) -> list[PackedSegment]:
        if (skeleton := self.skeleton) is None:
            return []
        affine, shape = np.array(mask["affine"]), np.array(mask["shape"])
        x, y, z, _ = affine @ [*(shape - 1) / 2, 1]
        near = (x, y, z), float(np.linalg.norm(affine[:3, :3] @ shape)) / 2 + BONES_WITHIN_MM
        masks = [(name, read_mask(skeleton, id_, self.scan, near)) for id_, name in _named_bones(skeleton).items()]
        plain: Any = {"solid": None, "solid_found_as": None, "annotations": {}}
        return [plain | {"name": name, "mask": part} for name, part in masks if all(part["shape"])]

    def digest(self, segment_id: str) -> int:
        """Of everything that the measurements depend on."""
        node, skeleton = self.node(), self.skeleton
        state = [
            self.scan.state,
            self._stamp(node, [segment_id]),
            skeleton and self._stamp(skeleton, _named_bones(skeleton)),
        ]
        if _checksums.get(key := (node.GetID(), segment_id), (None,))[0] != state:
            mask = read_mask(node, segment_id, self.scan)
            place = np.rint(64 * np.array(mask["affine"]) + 0.123).astype(int).tolist()
            near = [(each["name"], each["mask"]["voxels"]) for each in self.bones_near(mask)]
            _checksums[key] = (
                state,
                zlib.crc32(repr((mask["shape"], mask["voxels"], place, near, self.scan.digest())).encode()),
            )
        return _checksums[key][1]

    def is_current(self, segment_id: str) -> bool:
        return tags.decode(tag(self._segment(segment_id), RESULT_TAG)).get("digest") == self.digest(segment_id)

    def record(self, segment_id: str, result: dict[str, Any]) -> None:
        self._segment(segment_id).SetTag(RESULT_TAG, tags.encode(result | {"digest": self.digest(segment_id)}))

    def node(self) -> Node:
        """The segmentation, made if there is none."""
        if node := self.segmentation:
            return node
        volume = self.scan.volume
        node = volume.GetScene().AddNewNodeByClass("vtkMRMLSegmentationNode", f"{volume.GetName()} bone lesions")
        node.SetAttribute(tags.FORMAT, str(tags.FORMAT_VERSION))
        self.scan.attach(node)
        node.CreateDefaultDisplayNodes()
        node.GetDisplayNode().SetOpacity2DFill(0)
        node.SetNodeReferenceID(LESIONS_OF, volume.GetID())
        return node

    def _fingerprint(self, segment_id: str) -> str:
        return f"{zlib.crc32(unpack(read_mask(self.node(), segment_id, self.scan)['voxels'])):08x}"

    def _stamp(self, node: Node, segment_ids: Iterable[str]) -> object:
        """Changes whenever those segments are edited, renamed or moved."""
        segments = map(node.GetSegmentation().GetSegment, segment_ids)
        edits = [(segment.GetName(), segment.GetRepresentation(LABELMAP).GetMTime()) for segment in segments]
        return edits, self.scan.from_node(node).tolist()

    def _segment(self, segment_id: str) -> Any:
        node = self.segmentation
        if node is None or (segment := node.GetSegmentation().GetSegment(segment_id)) is None:
            raise InputError(f"'{self.scan.volume.GetName()}' has no lesion with the segment ID '{segment_id}'.")
        return segment


def _named_bones(skeleton: Node) -> dict[str, str]:
    segmentation = skeleton.GetSegmentation()
    names = {segment_id: segmentation.GetSegment(segment_id).GetName() for segment_id in segmentation.GetSegmentIDs()}
    return {segment_id: name for segment_id, name in names.items() if bone.site_named(name)}
