"""Several scans, Undo and slow work in the real Slicer. The steps are in mix_up_scenarios.py."""

from test_application import pytestmark, run  # noqa: F401 (the same reasons to skip)

SCENARIOS = [
    "the_panel_and_the_views_keep_to_one_scan",
    "a_deleted_segmentation_leaves_no_lines",
    "the_selection_is_kept_between_modules_and_in_the_scene",
    "undo_takes_back_the_lines_and_keeps_the_name",
    "undo_elsewhere_is_not_taken_for_a_dragged_line",
    "undo_in_slicers_own_editor_keeps_what_was_said_since",
    "a_threshold_that_is_changed_meanwhile_counts",
    "a_search_that_ends_late_leaves_the_views_alone",
    "a_prior_is_loaded_compared_and_kept_apart",
    "a_half_typed_fact_stays_with_its_patient",
    "an_emptied_path_box_puts_its_file_away",
]


def test_nothing_is_mixed_up(chest_file, tmp_path):
    run(" ".join(SCENARIOS), chest_file, tmp_path)
