"""Points the views at a volume, a lesion, and the skeleton."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from lungworkup.schema import bone
from LungWorkupLib.display import views
from LungWorkupLib.display.finding_marks import Mark
from LungWorkupLib.scene.lesion_store import LesionStore, SceneLesion
from LungWorkupLib.scene.scene_scan import Node

CONTEXT = 1.6


def show_volume(volume: Node) -> None:
    views.show_in_window(volume, bone.BONE_WIDTH_HU, bone.BONE_LEVEL_HU)


def show_lesion(store: LesionStore, lesion: SceneLesion) -> None:
    if lesion.is_measured:
        show_place(store, _centre_of(lesion), lesion["longest_diameter_mm"])


def show_place(store: LesionStore, lps: Sequence[float], diameter_mm: float = 0) -> None:
    views.centre_on(store.scan.to_world(lps), CONTEXT * bone.field_of_view_mm(diameter_mm))


def marks_of(lesions: Sequence[SceneLesion], selected: SceneLesion | None) -> dict[str, Mark]:
    """Mark the findings, by segment ID, in LPS. A rejected one shows only while it is selected."""
    return {
        lesion.segment_id: Mark(
            lesion.mark,
            _centre_of(lesion),
            lesion["longest_diameter_mm"] / 2,
            bone.COLOURS[lesion["status"]],
            lesion is selected,
        )
        for lesion in lesions
        if lesion.is_measured and (lesion["status"] != bone.REJECTED or lesion is selected)
    }


def in_world(store: LesionStore, marks: Iterable[Mark]) -> list[Mark]:
    return [replace(mark, centre=store.scan.to_world(mark.centre)) for mark in marks]


def show_from_the_front(model: Node) -> None:
    model.SetDisplayVisibility(True)
    model.GetRASBounds(bounds := [0.0] * 6)
    views.look_from_the_front(bounds)


def _centre_of(lesion: SceneLesion) -> list[float]:
    return [lesion[f"{axis}_mm"] for axis in "xyz"]
