"""The findings as they stand: what was proposed, with what the reader has confirmed or changed."""

import math
from dataclasses import replace
from itertools import pairwise
from typing import cast

from lungworkup.pleura.evidence import evidence_for
from lungworkup.pleura.single_tags import settled_tags
from lungworkup.schema import pleura as names
from lungworkup.schema.annotations import Annotations
from lungworkup.schema.measurements import GROUND_GLASS, PLEURAL_MEASUREMENTS, Value
from lungworkup.schema.pleura import ATTACHED, FISSURE, NO, TAG, YES, PleuralFindings, SingleTag, Trace
from lungworkup.schema.results import Findings

TO_BE_DRAWN = "drag its line into place"
ALSO_TOUCHES = "The nodule also touches the {} pleura."
JELLYFISH_SEPTATIONS = 3
_FOLLOW_FROM_THE_RELATION = (names.ARC, names.SOLID_ARC, "contact_area_mm2", "arch_ratio", "tag_count", "pif")


class _Draft:
    """The values, reasons and traces while they are being settled."""

    def __init__(self, proposed: PleuralFindings, annotations: Annotations) -> None:
        self.signs, self._dragged = annotations.get("signs", {}), annotations.get("traces", {})
        self._proposed = proposed
        self.all_tags = settled_tags(proposed.tags, annotations)
        self.tags = [tag for tag in self.all_tags if tag["type"]]
        self.found = {**proposed.traces, **{names.tag_trace(n): tag["path"] for n, tag in enumerate(self.tags)}}
        self.values: dict[str, Value] = {**proposed.values, **_values_of(self.tags), **self.signs}
        self.missing = dict(proposed.missing)
        self.traces: dict[str, Trace] = {}
        self.by_reader = set(self.signs)

    def omit(self, reason: str, *omitted: str) -> None:
        """Empty the values. A sign of the reader's gives way only to the reader's own relation."""
        for name in omitted:
            if name in self.signs and "pleural_relation" not in self.signs:
                continue
            self.values[name], self.missing[name] = None, reason
            self.by_reader.discard(name)

    def measure(self, name: str, *, if_not_found: str = TO_BE_DRAWN) -> None:
        """Takes a value from the length of its trace."""
        trace = self._dragged.get(name) or self.found.get(name)
        if trace:
            self.values[name] = sum(math.dist(*ends) for ends in pairwise(trace))
        else:
            self.omit(if_not_found, name)
        if name in self._dragged:
            self.by_reader.add(name)
        if self.values[name]:
            self.traces[name] = trace or ()
        elif if_not_found == TO_BE_DRAWN:
            self.traces[name] = self._proposed.spare_traces[name]

    def is_drawn(self, name: str) -> bool:
        return name in self._dragged or name in self.found

    def divide(self, name: str, numerator: str, denominator: Value, *sources: str) -> None:
        top = self.values[numerator]
        if isinstance(top, float) and isinstance(denominator, float) and denominator:
            self.values[name] = top / denominator
            if self.by_reader & {numerator, *sources}:
                self.by_reader.add(name)
        else:
            self.omit(TO_BE_DRAWN, name)


def corrected(proposed: PleuralFindings, nodule: Findings, annotations: Annotations) -> PleuralFindings:
    """The proposed findings with the reader's signs and traces, and every value that follows from them."""
    draft = _Draft(proposed, annotations)
    _settle_relation(draft, proposed)
    _settle_contact(draft, proposed, nodule)
    tags = _settle_tags(draft, proposed)
    _settle_indentation(draft)
    if draft.values["pleural_relation"] is None:
        draft.omit(draft.missing["pleural_relation"], *_FOLLOW_FROM_THE_RELATION)
    values, missing, evidence = evidence_for(draft.values, nodule, annotations.get("cancer", False))
    draft.values |= values
    reasons = draft.missing | missing
    return replace(
        proposed,
        values={name: draft.values[name] for name in PLEURAL_MEASUREMENTS},
        missing={name: reasons[name] for name in PLEURAL_MEASUREMENTS if draft.values[name] is None},
        traces=draft.traces,
        set_by_reader=[name for name in PLEURAL_MEASUREMENTS if name in draft.by_reader],
        evidence=evidence,
        cautions=[text for text in proposed.cautions if text != ALSO_TOUCHES.format(draft.values["pleural_surface"])],
        tags=tags,
    )


def _values_of(tags: list[SingleTag]) -> dict[str, Value]:
    septations = sum(tag["type"] != names.CORD_TAG for tag in tags)
    return {
        "jellyfish_sign": YES if septations >= JELLYFISH_SEPTATIONS else NO,
        "tag_type": tags[0]["type"] if tags else None,
        "tag_width_mm": tags[0].get("width_mm") if tags else None,
        "bridge_tag_sign": YES if any(tag.get("is_bridge") for tag in tags) else NO,
    }


def _settle_relation(draft: _Draft, proposed: PleuralFindings) -> None:
    if "fissure_relation" in draft.signs:
        draft.values["fissure_assessed"] = YES
    if "pleural_relation" not in draft.signs and (draft.tags or "fissure_relation" in draft.signs):
        is_attached = names.DISTANCE in proposed.traces and math.dist(*proposed.traces[names.DISTANCE]) == 0
        at_fissure = draft.values["fissure_relation"]
        draft.values["pleural_relation"] = relation_from(at_fissure, is_attached, bool(draft.tags))


def relation_from(at_fissure: Value, is_attached: bool, has_tag: bool) -> str:
    """The relation that counts: pushing or crossing a fissure, else attached, else tag, else touching a fissure."""
    if at_fissure in (names.PUSHING, names.CROSSING):
        return FISSURE
    if is_attached:
        return ATTACHED
    if has_tag:
        return TAG
    return FISSURE if at_fissure == names.TOUCHING else names.NONE


def _settle_contact(draft: _Draft, proposed: PleuralFindings, nodule: Findings) -> None:
    relation = draft.values["pleural_relation"]
    is_in_contact, was_in_contact = (value in (ATTACHED, FISSURE) for value in (relation, proposed["pleural_relation"]))
    is_all_solid = nodule["solid_volume_mm3"] == nodule["volume_mm3"]
    is_detached = was_in_contact and not is_in_contact
    for distance, arc in ((names.DISTANCE, names.ARC), (names.SOLID_DISTANCE, names.SOLID_ARC)):
        draft.measure(
            distance, if_not_found=proposed.missing.get("pleural_relation", "no pleura lies within the image")
        )
        if is_detached and draft.values[distance] == 0:
            draft.measure(distance)
            draft.omit(TO_BE_DRAWN, distance)
        must_touch = arc == names.ARC or is_all_solid
        if relation == ATTACHED and must_touch:
            draft.values[distance] = 0.0
            draft.traces.pop(distance, None)
        if is_in_contact and (must_touch or draft.is_drawn(arc)):
            draft.measure(arc)
        else:
            draft.values[arc] = 0.0
    if not is_in_contact:
        draft.values["contact_area_mm2"] = 0.0
    elif not was_in_contact:
        draft.omit("the contact was not found automatically", "contact_area_mm2")
    draft.divide("arch_ratio", names.ARC, nodule["long_axis_mm"])
    for solid, whole in ((names.SOLID_DISTANCE, names.DISTANCE), (names.SOLID_ARC, names.ARC)):
        if nodule["type"] == GROUND_GLASS:
            draft.omit("there is no solid part", solid)
        elif is_all_solid:
            draft.values[solid], draft.missing[solid] = draft.values[whole], draft.missing.get(whole, "")
            if whole in draft.by_reader:
                draft.by_reader.add(solid)
        else:
            continue
        draft.traces.pop(solid, None)
    if relation != ATTACHED:
        draft.omit("applies to an attached nodule", "jellyfish_sign")


def _settle_tags(draft: _Draft, proposed: PleuralFindings) -> list[SingleTag]:
    """Settle the values that the tags give, and return the tags to list."""
    relation = draft.values["pleural_relation"]
    tags = [] if relation == names.NONE else draft.tags
    draft.values["tag_count"] = len(tags) or int(relation == TAG)
    if len(draft.all_tags) > len(proposed.tags):
        draft.by_reader.add("tag_count")
    if draft.values["tag_count"]:
        draft.traces |= {names.tag_trace(n): tag["path"] for n, tag in enumerate(tags)}
        draft.measure(names.MAIN_TAG)
        draft.missing |= dict.fromkeys(["tag_type", "tag_width_mm"], "the tag was not found automatically")
    else:
        draft.omit("there is no tag", "tag_type", names.MAIN_TAG, "tag_width_mm")
    if relation != TAG:
        draft.omit("applies to a nodule joined only by tags", "bridge_tag_sign")
    if tags and tags[0].get("by_reader"):
        draft.by_reader |= {"tag_type", names.MAIN_TAG}
    if tags:  # the sign and the line of the main tag can also be set on their own
        main = tags[0].copy()
        main["path"], main["type"] = draft.traces[names.MAIN_TAG], cast(int, draft.values["tag_type"])
        main["by_reader"] = "tag_type" in draft.by_reader
        tags = [main, *tags[1:]]
    return tags + [tag for tag in draft.all_tags if not tag["type"]]


def _settle_indentation(draft: _Draft) -> None:
    if draft.values["pleural_relation"] in (names.NONE, None):
        draft.omit("the nodule is not joined to the pleura", "pleural_indentation", names.DEPTH, names.CHORD, "pif")
    elif draft.values["pleural_indentation"] == NO:
        draft.values |= {names.DEPTH: 0.0, "pif": 0.0}
        draft.omit("there is no indentation", names.CHORD)
    else:
        draft.measure(names.DEPTH)
        draft.measure(names.CHORD)
        draft.divide("pif", names.DEPTH, draft.values[names.CHORD], names.CHORD)
