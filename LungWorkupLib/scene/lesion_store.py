"""A volume's bone lesions as they live in the scene: one segmentation, whose tags hold reviews and measurements."""

import re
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
from lungworkup.schema.version import __version__
from LungWorkupLib.scene.drawings import LESIONS_OF
from LungWorkupLib.scene.scene_scan import Node
from LungWorkupLib.scene.segmentation_store import SegmentationStore, checksum
from LungWorkupLib.scene.segments import LABELMAP, is_empty, mask_identity, read_mask, tag

SKELETON_ROLE = "LungWorkup.Skeleton"
SEARCH_ATTRIBUTE, RESULT_TAG = "LungWorkup.BoneSearch", "LungWorkup.BoneResult"
TOTALS_ATTRIBUTE = "LungWorkup.BoneTotals"
STAND_IN_TAG = "LungWorkup.StandIn"
STAND_IN = "The model sees no lesion here, so this outline is only a start: correct it, or reject it."
BONES_WITHIN_MM = 10

# Reading a mask takes a pass over its whole layer, so its checksum is kept until that layer changes.
_checksums: dict[tuple[str, str], tuple[object, int]] = {}


@dataclass(frozen=True)
class SceneLesion:
    """`values` lack the measurements until it `is_current`, or when `caution` says why it cannot be measured."""

    segment_id: str
    name: str
    values: Mapping[str, Any]
    caution: str | None
    is_current: bool

    def __getitem__(self, name: str) -> Any:
        return self.values.get(name)

    @property
    def mark(self) -> str:
        """Its number, or the name that the reader gave it."""
        return _short(self.name)

    @property
    def is_measured(self) -> bool:
        return "volume_mm3" in self.values


class LesionStore(SegmentationStore):
    volume_role, title, noun = LESIONS_OF, "bone lesions", "lesion"

    @property
    def search(self) -> bone.Search | None:
        """None until a model has searched this volume."""
        stored = tags.decode(self.attribute(SEARCH_ATTRIBUTE))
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
        review = self.review(segment_id)
        result = self.read_tag(segment_id, RESULT_TAG) if self.is_current(segment_id) else {}
        values = bone.as_reviewed(result["values"], review) if "values" in result else {}
        values |= {"status": review.get("status", bone.ACCEPTED), "score": review.get("score")}
        cautions = [STAND_IN if self._is_stand_in(segment_id) else None, result.get("caution")]
        caution = " ".join(filter(None, cautions)) or None
        return SceneLesion(segment_id, self.segment(segment_id).GetName(), values, caution, bool(result))

    def review(self, segment_id: str) -> Review:
        return bone.checked(self.read_tag(segment_id, tags.READING).get("bone", {}))

    def set_review(self, segment_id: str, review: Review) -> None:
        status = bone.checked(review).get("status", bone.ACCEPTED)
        self.annotate(segment_id, {"bone": review})
        self.segment(segment_id).SetColor(bone.COLOURS[status])
        self.node().GetDisplayNode().SetSegmentVisibility3D(segment_id, status != bone.REJECTED)

    def add(self, name: str, mask: PackedMask, review: Review) -> str:
        status = review.get("status", bone.ACCEPTED)
        if not name or any(self.segment(segment_id).GetName() == name for segment_id in self.ids):
            taken = {_short(self.segment(segment_id).GetName()) for segment_id in self.ids}
            number = next(number for number in count(1) if str(number) not in taken)
            name = f"{'Candidate' if status == bone.CANDIDATE else 'Lesion'} {number}"
        segment_id = self.add_segment(name, mask, bone.COLOURS[status])
        self.segment(segment_id).SetTag(tags.FOUND_AS, self._fingerprint(segment_id))
        self.set_review(segment_id, review)
        return segment_id

    def mark_as_stand_in(self, segment_id: str) -> None:
        """Keep a caution with the lesion until its outline is changed."""
        self.segment(segment_id).SetTag(STAND_IN_TAG, self._fingerprint(segment_id))

    def outlined(self) -> dict[str, PackedSegment]:
        """Pack the lesions that have not been erased, by their segment IDs."""
        segments = {segment_id: self.packed(segment_id) for segment_id in self.ids}
        return {segment_id: segment for segment_id, segment in segments.items() if not is_empty(segment["mask"])}

    def is_untouched(self, segment_id: str) -> bool:
        """Tell whether it is a candidate that nobody has judged, given a site or redrawn."""
        review, found_as = self.review(segment_id), tag(self.segment(segment_id), tags.FOUND_AS)
        is_unread = review.get("status") == bone.CANDIDATE and not review.keys() & {"site", "side", "level"}
        return is_unread and found_as == self._fingerprint(segment_id)

    def bones_near(self, mask: PackedMask) -> list[PackedSegment]:
        if (skeleton := self.skeleton) is None:
            return []
        affine, shape = np.array(mask["affine"]), np.array(mask["shape"])
        x, y, z, _ = affine @ [*(shape - 1) / 2, 1]
        near = (x, y, z), float(np.linalg.norm(affine[:3, :3] @ shape)) / 2 + BONES_WITHIN_MM
        masks = [(name, read_mask(skeleton, id_, self.scan, near)) for id_, name in _named_bones(skeleton).items()]
        plain: Any = {"solid": None, "solid_found_as": None, "annotations": {}}
        return [plain | {"name": name, "mask": part} for name, part in masks if not is_empty(part)]

    def digest(self, segment_id: str) -> int:
        """Checksum everything that the measurements depend on, including the release that took them."""
        node, skeleton = self.node(), self.skeleton
        state = [
            self.scan.state,
            self._stamp(node, [segment_id]),
            skeleton and self._stamp(skeleton, _named_bones(skeleton)),
        ]
        if _checksums.get(key := (node.GetID(), segment_id), (None,))[0] != state:
            mask = read_mask(node, segment_id, self.scan)
            near = [(each["name"], each["mask"]["voxels"]) for each in self.bones_near(mask)]
            _checksums[key] = state, checksum(mask_identity(mask), near, self.scan.digest(), __version__)
        return _checksums[key][1]

    def is_current(self, segment_id: str) -> bool:
        return self.read_tag(segment_id, RESULT_TAG).get("digest") == self.digest(segment_id)

    def record(self, segment_id: str, result: dict[str, Any]) -> None:
        self.write_tag(segment_id, RESULT_TAG, result | {"digest": self.digest(segment_id)})

    def accepted_sites(self) -> dict[str, str]:
        """Give the site of each accepted lesion that is measured, by its segment ID."""
        lesions = map(self.lesion, self.ids)
        return {
            each.segment_id: each["site"] for each in lesions if each.is_measured and each["status"] == bone.ACCEPTED
        }

    def totals_digest(self) -> int:
        return checksum([(self.digest(segment_id), site) for segment_id, site in self.accepted_sites().items()])

    def totals(self) -> list[bone.Total] | None:
        """Return the accepted lesions' totals, or None while they are out of date."""
        if not self.accepted_sites():
            return [bone.Total("all", 0, 0)]
        stored = self.read_record(TOTALS_ATTRIBUTE)
        if stored.get("digest") != self.totals_digest():
            return None
        return [bone.Total(**total) for total in stored["totals"]]

    def record_totals(self, totals: list[dict[str, Any]], digest: int) -> None:
        self.write_record(TOTALS_ATTRIBUTE, {"totals": totals, "digest": digest})

    def _is_stand_in(self, segment_id: str) -> bool:
        marked_as = tag(self.segment(segment_id), STAND_IN_TAG)
        return bool(marked_as) and marked_as == self._fingerprint(segment_id)

    def _fingerprint(self, segment_id: str) -> str:
        return f"{zlib.crc32(unpack(read_mask(self.node(), segment_id, self.scan)['voxels'])):08x}"

    def _stamp(self, node: Node, segment_ids: Iterable[str]) -> object:
        """Return a value that changes whenever those segments are edited, renamed or moved."""
        segments = map(node.GetSegmentation().GetSegment, segment_ids)
        edits = [(segment.GetName(), segment.GetRepresentation(LABELMAP).GetMTime()) for segment in segments]
        return edits, self.scan.from_node(node).tolist()


def _short(name: str) -> str:
    return re.sub(r"^(Candidate|Lesion) (?=\d+$)", "", name)


def _named_bones(skeleton: Node) -> dict[str, str]:
    segmentation = skeleton.GetSegmentation()
    ids = segmentation.GetSegmentIDs()
    names = bone.bone_names([segmentation.GetSegment(segment_id).GetName() for segment_id in ids])
    return {segment_id: name for segment_id, name in zip(ids, names, strict=True) if bone.site_named(name)}
