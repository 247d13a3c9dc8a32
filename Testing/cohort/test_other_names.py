"""Cohort tables as other tools write them, and what their cells say of a nodule."""

import pandas as pd
import pytest

from lungworkup import InputError
from lungworkup.cohort import read_table
from lungworkup.cohort.cases import corrections_of, line_of, mask_of, point_of, stated_thickness
from lungworkup.cohort.portable import portable_cells
from lungworkup.cohort.splits import patient_of
from lungworkup.cohort.stated import facts_of, readings_of


@pytest.fixture
def read(tmp_path):
    def read(*lines):
        (tmp_path / "t.csv").write_text("\n".join(lines), encoding="utf-8")
        return read_table(tmp_path / "t.csv", ["case", "ct"])

    return read


@pytest.mark.parametrize(
    ("names", "cells"),
    [
        ("coordX,coordY,coordZ", "1.5,-2,3"),
        ("x_mm,y_mm,z_mm", "1.5,-2,3"),
        ("Centroid Z (mm),Centroid Y (mm),Centroid X (mm)", "3,-2,1.5"),
        ("l,p,s", "1.5,-2,3"),
        ("r,a,s", "-1.5,2,3"),
        ("x_ras,y_ras,z_ras", "-1.5,2,3"),
        ("centroid", '"(1.5, -2, 3)"'),
        ("point_ras", '"-1.5,2,3"'),
    ],
)
def test_points_are_found_under_their_usual_names(read, names, cells):
    (row,) = read(f"seriesuid,image_path,spacing_x,spacing_y,spacing_z,{names}", f"1.2.3,a.mhd,1,1,2,{cells}")
    assert (row["case"], row.path("ct").name, point_of(row)) == ("1.2.3", "a.mhd", [1.5, -2, 3])


@pytest.mark.parametrize(
    ("names", "cells", "cause"),
    [
        ("voxel_x,voxel_y,voxel_z", "1,2,3", "positions in voxels"),
        ("i,j,k", "1,2,3", "positions in voxels"),
        ("cx,cy,cz", "1,2,3", "cx, cy, cz"),
        ("seed", '"1,2,3;4,5,6"', "not one point"),
        ("mask_reader1,mask_reader2", "m.nii,n.nii", "mask_reader1, mask_reader2"),
        ("seed_x,seed_y,seed_z,center_x,center_y,center_z", "1,2,3,4,5,6", "name the right ones"),
    ],
)
def test_columns_that_leave_the_nodule_in_doubt_are_refused(read, names, cells, cause):
    with pytest.raises(InputError, match=cause):
        read(f"case,ct,{names}", f"a,a.nii,{cells}")


@pytest.mark.parametrize(
    ("lines", "mask", "segments"),
    [
        (["ID,Image,Mask,Label", "a,a.nii,m.nii,1"], "m.nii", ["1"]),
        (["case,ct,mask,label", "a,a.nii,m.nii,1", "a,a.nii,m.nii,2"], "m.nii", ["1", "2"]),
        (["case,ct,mask,label", "a,a.nii,m.nii,1", "b,b.nii,n.nii,1"], "m.nii", ["", ""]),
        (["case,image,mask,label", "a,a.nii,m.nii,1", "b,b.nii,n.nii,0"], "m.nii", ["", ""]),
        (["case,image,label", "a,a.nii,labels/m.nii.gz"], "m.nii.gz", [""]),
        (["case,ct,RTSTRUCT,ROI name", "a,a,rs.dcm,GTV-1"], "rs.dcm", ["GTV-1"]),
        (["case,ct,segmentation,lung_mask", "a,a.nii,manual,lungs.nii"], None, [""]),
    ],
)
def test_masks_and_segments_are_told_from_outcomes(read, lines, mask, segments):
    table = read(*lines)
    path = mask_of(table[0])
    assert (path and path.name, [row["segment"] for row in table]) == (mask, segments)


@pytest.mark.parametrize("cell", ["1,2,3:-4,5.5,6", "(1, 2, 3); (-4, 5.5, 6)", "[[1, 2, 3], [−4, 5.5, 6]]"])
def test_lines_and_corrections_are_read_however_they_are_bracketed(read, cell):
    (row,) = read("case,ct,across,exclude,include", f'a,a.nii,"{cell}","{cell}","7,8,9"')
    assert line_of(row) == [[1, 2, 3], [-4, 5.5, 6]]
    assert corrections_of(row) == [([7, 8, 9], True), ([1, 2, 3], False), ([-4, 5.5, 6], False)]


def test_a_column_that_says_who_is_included_holds_no_points(read):
    words, numbers = read("case;ct;include;exclude", "a;a.nii;1;motion, in slices 3, 4 and 5", "b;b.nii;1,5,2,3;")
    assert corrections_of(words) == []
    with pytest.raises(InputError, match=r"line 3.*decimal points"):
        corrections_of(numbers)


def test_readings_are_taken_in_the_radiologists_own_words(read):
    first, second = read(
        "case,ct,Nodule type,Spiculation,Lobulation,Pleural indentation,Tag type,Emphysema",
        "a,a.nii,mGGN,+,1,是,Type II,1",
        "b,b.nii,Pure GGN,-,4,,,3",
    )
    assert readings_of(first) == {
        "type": "part-solid",
        "spiculation": "yes",
        "pleural_indentation": "yes",
        "tag_type": 2,
    }
    assert readings_of(second) == {"type": "ground-glass", "spiculation": "no"}
    assert facts_of(first) == {}


def test_a_fact_or_thickness_is_read_however_it_is_typed(read):
    (row,) = read("case;ct;Sex;Slice thickness (mm)", "a;a.nii;\uff26emale.;1,25 mm")
    assert (facts_of(row), stated_thickness(row)) == ({"sex": "female"}, 1.25)


def test_in_lungworkups_own_table_only_what_a_reader_set_is_a_reading(read):
    (row,) = read("case,ct,type,lobe,spiculation,lobulation,set_by_reader", "a,a.nii,solid,RUL,yes,no,lobulation")
    assert (readings_of(row), facts_of(row)) == ({"lobulation": "no"}, {})


@pytest.mark.parametrize(
    ("separator", "typed", "carried"),
    [
        (",", ["4,7", "7,10", "4R,7"], None),
        (",", ["4,7", "2,4"], None),
        (";", ["4,7", "7,10"], None),
        (";", ["1,2", "1,2,3"], None),
        (";", ["007", "1.10"], None),
        (";", ["4,70", "-7,10", "-"], ["4.70", "-7.10", "-"]),
        (";", ["1.234", "1.234,5"], ["1234", "1234.5"]),
        (",", ["1,234", "0,5"], ["1.234", "0.5"]),
    ],
)
def test_carried_cells_change_only_where_they_are_numbers_with_decimal_commas(read, separator, typed, carried):
    table = read(separator.join(["case", "ct", "v"]), *(separator.join(["a", "a.nii", f'"{cell}"']) for cell in typed))
    assert [cells["v"] for cells in portable_cells(table)] == (carried or typed)


def test_a_patient_keeps_the_tables_spelling(read):
    assert list(map(patient_of, read("case,ct,MRN", "a,a.nii,AB-01", "b,b.nii,ab-01", "C,c.nii,"))) == [
        "AB-01",
        "AB-01",
        "C",
    ]


def test_a_dataframe_is_a_table_and_a_table_is_a_dataframe():
    frame = pd.DataFrame({"case": ["007", "8"], "size": [1.234, None], "vpi": [True, False], "note": ["4,7", None]})
    table = read_table(frame.set_index("case"), ["case"])
    assert [(row["case"], row.number("size"), row.label("vpi")) for row in table] == [
        ("007", 1.234, True),
        ("8", None, False),
    ]
    assert str(table[1].error("no.")) == "DataFrame, row 1: no."
    pd.testing.assert_frame_equal(table.to_dataframe().drop(columns="vpi"), frame.drop(columns="vpi"))
