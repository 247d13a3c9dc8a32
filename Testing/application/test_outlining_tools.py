"""Lines, corrections and taking outlines in the real Slicer. The steps are in outlining_scenarios.py."""

import numpy as np
import SimpleITK as sitk
from test_application import pytestmark, run  # noqa: F401 (the same reasons to skip)

from lungworkup.images.labelmaps import write_seg_nrrd
from lungworkup.images.masks import Segment
from lungworkup.images.phantom import Ellipsoid
from lungworkup.schema.demo import PART_SOLID_AT, SOLID_AT


def test_a_line_is_dragged_corrected_and_undone(chest_file, tmp_path):
    run("a_line_is_dragged_corrected_and_undone", chest_file, tmp_path)


def test_lines_are_the_readers_and_two_findings_are_merged(chest_file, tmp_path):
    run("lines_are_the_readers_and_two_findings_are_merged", chest_file, tmp_path)


def test_segments_are_chosen_and_a_fragment_is_extended(chest, chest_file, tmp_path):
    shapes = {"Heart": Ellipsoid(PART_SOLID_AT, 18), "GTV": Ellipsoid(np.add(SOLID_AT, (-2, 0, 0)), 7)}
    path = tmp_path / "plan.seg.nrrd"
    write_seg_nrrd([Segment(name, shape.mask(chest)) for name, shape in shapes.items()], chest, path)
    image = sitk.ReadImage(path)
    for number in range(len(shapes)):  # as another program's
        image.EraseMetaData(f"Segment{number}_Tags")
    sitk.WriteImage(image, path)
    run("segments_are_chosen_and_a_fragment_is_extended", chest_file, tmp_path)
