"""Masks as other programs write them: structure sets, segmentations, and label maps that were processed."""

import pickle

import highdicom
import numpy as np
import pydicom
import pytest
from pydicom import uid
from pydicom.sr.codedict import codes
from scipy import ndimage
from scipy.spatial.transform import Rotation
from skimage.measure import points_in_poly

from lungworkup import InputError, read_ct
from lungworkup.images.dicom.rtstruct import filled
from lungworkup.images.errors import SegmentChoiceError
from lungworkup.images.files import to_sitk, write_volume
from lungworkup.images.labelmaps import write_seg_nrrd
from lungworkup.images.masks import Segment, nodules_in, resample_mask
from lungworkup.images.phantom import Ellipsoid, scanned
from lungworkup.images.read import read_segments, read_tumours
from lungworkup.images.scan import Scan
from lungworkup.images.segment_choice import Role, role_of_name
from lungworkup.images.volume import Volume, axial_affine
from Testing.builders import reordered, write_dicom

NODULE = Ellipsoid((2, -1, 1), (17, 12, 14))


@pytest.fixture(scope="module")
def ct():
    return scanned([NODULE], size_mm=(40, 35, 37), spacing=(2, 0.7, 0.8))


@pytest.fixture(scope="module")
def scan(ct, tmp_path_factory):
    return read_ct(write_dicom(ct, tmp_path_factory.mktemp("ct")))


@pytest.fixture(scope="module")
def nodule(ct):
    return resample_mask(NODULE.mask(ct), ct)


def item(**fields):
    dataset = pydicom.Dataset()
    dataset.update(fields)
    return dataset


def write_rtstruct(path, structures, frame=None, kind="CLOSED_PLANAR"):
    """`structures` has a list of contours in LPS for each name."""
    dataset = item(SOPClassUID=uid.RTStructureSetStorage, SOPInstanceUID=uid.generate_uid(), Modality="RTSTRUCT")
    dataset.StructureSetROISequence = [
        item(ROINumber=n, ROIName=name, ReferencedFrameOfReferenceUID=frame) for n, name in enumerate(structures, 1)
    ]
    dataset.ROIContourSequence = [
        item(
            ReferencedROINumber=n,
            ContourSequence=[
                item(ContourGeometricType=kind if len(one) > 1 else "POINT", ContourData=one.round(3).ravel().tolist())
                for one in contours
            ],
        )
        for n, contours in enumerate(structures.values(), 1)
    ]
    dataset.save_as(path, implicit_vr=True, enforce_file_format=True)
    return path


def square(level, low, high):
    """The indices of a contour around the pixels from `low` up to `high`."""
    return np.array([(level, low, low), (level, low, high), (level, high, high), (level, high, low)]) - [0, 0.5, 0.5]


def prism(ct, low, high, levels=range(5, 9)):
    return [ct.to_physical(square(level, low, high)) for level in levels]


def voxels(segment, ct):
    return resample_mask(segment.mask, ct)


@pytest.mark.parametrize("seed", range(10))
def test_a_contour_is_filled_as_an_independent_test_of_points_says(seed):
    polygon = np.random.default_rng(seed).uniform(0, 29, (12, 2))
    inside = points_in_poly(np.argwhere(np.ones((30, 30))), polygon - 1e-3).reshape(30, 30)
    assert np.array_equal(filled(polygon, (30, 30)), inside)


@pytest.mark.parametrize("style", ["nested", "xor", "keyhole", "repeated"])
@pytest.mark.parametrize("seed", range(3))
def test_holes_and_islands_in_any_order_of_the_axes(ct, tmp_path, style, seed):
    contours = []
    for level in range(5, 9):
        outer, hole, island = square(level, 10, 30), square(level, 14, 26), square(level, 18, 22)
        rings = [np.vstack([outer, outer[0], hole[0], hole[::-1]])] if style == "keyhole" else [hole, outer]
        contours += [*rings, island, square(level, 33, 36), *([outer] if style == "repeated" else [])]
    kind = "CLOSEDPLANAR_XOR" if style == "xor" else "CLOSED_PLANAR"
    path = write_rtstruct(tmp_path / "rs", {"GTV": [*map(ct.to_physical, contours)]}, kind=kind)
    expected = np.zeros(ct.shape, bool)
    for low, high, inside in ((10, 30, True), (14, 26, False), (18, 22, True), (33, 36, True)):
        expected[5:9, low:high, low:high] = inside
    (tumour,) = read_tumours(path, Scan(reordered(ct, np.random.default_rng(seed))))
    assert np.array_equal(voxels(tumour, ct), expected)


def test_contours_on_a_tilted_and_turned_scan(ct, tmp_path):
    affine = ct.affine.copy()
    affine[1, 0] = 0.5
    affine[:3] = Rotation.from_rotvec([0.3, 0.2, -0.4]).as_matrix() @ affine[:3]
    oblique = Volume(ct.array, affine)
    (tumour,) = read_tumours(write_rtstruct(tmp_path / "rs", {"GTV": prism(oblique, 10, 30)}), Scan(oblique))
    assert voxels(tumour, oblique).sum() == voxels(tumour, oblique)[5:9, 10:30, 10:30].sum() == 4 * 20 * 20


@pytest.mark.parametrize(("turn", "gap_mm"), [(0, 5), (0, 0.5), (0.5, 1.5), (np.pi / 2, 3)])
def test_contours_from_a_series_with_other_slices_keep_their_volume(scan, tmp_path, turn, gap_mm):
    circle = np.exp(2j * np.pi * np.arange(60) / 60)
    rings = [(z, circle * np.sqrt(144 - z**2)) for z in np.arange(-20.1, 20, gap_mm) if abs(z) < 12]
    turned = Rotation.from_rotvec([turn, 0, 0])
    contours = [turned.apply(np.column_stack([ring.real, ring.imag, np.full(60, z)])) for z, ring in rings]
    (tumour,) = read_tumours(write_rtstruct(tmp_path / "rs", {"GTV": contours}), scan)
    assert voxels(tumour, scan.hu).sum() * scan.hu.voxel_mm3 == pytest.approx(4 / 3 * np.pi * 12**3, rel=0.06)


def test_slices_without_a_contour_stay_empty_but_missing_slices_do_not(ct, scan, tmp_path):
    path = write_rtstruct(tmp_path / "rs", {"GTV": prism(ct, 10, 20, [4, 5, 6, 8, 14])})
    with_gap = read_ct(write_dicom(ct, tmp_path / "ct", skip=[7]))
    for source, levels in ((scan, [4, 5, 6, 8, 14]), (with_gap, [4, 5, 6, 7, 8, 14])):
        assert np.flatnonzero(voxels(read_tumours(path, source)[0], ct).any(axis=(1, 2))).tolist() == levels


@pytest.fixture
def plan(ct, scan, tmp_path):
    structures = {"Body": (1, 40), "GTV-1": (10, 20), "PTV-1": (5, 25), "gtv 2": (30, 35), "help": (2, 4)}
    contours = {name: prism(ct, *sides) for name, sides in structures.items()} | {"Isocenter": [np.zeros((1, 3))]}
    return write_rtstruct(tmp_path / "rs.dcm", contours, scan.header.frame_of_reference)


@pytest.mark.parametrize(
    ("wanted", "names"),
    [
        (None, ["GTV-1", "gtv 2"]),
        ("", ["GTV-1", "gtv 2"]),
        (" ptv-1", ["PTV-1"]),
        ("2.0", ["GTV-1"]),
        (2, ["GTV-1"]),
        (["help", "Label 1", "HELP"], ["help", "Body"]),
    ],
)
def test_a_plan_gives_its_tumours_or_what_is_asked_for(plan, scan, wanted, names):
    assert [segment.name for segment in read_tumours(plan, scan, wanted)] == names


def test_an_unknown_name_is_answered_with_the_names(plan, scan):
    with pytest.raises(SegmentChoiceError, match=r"no segment 'GTV'.*Body, GTV-1") as caught:
        read_tumours(plan, scan, "GTV")
    assert pickle.loads(pickle.dumps(caught.value)).names == [segment.name for segment in read_segments(plan, scan)]


@pytest.mark.parametrize(
    ("names", "cause"),
    [(["Lung_L", "Heart"], "names no tumour"), (["Lung_L", "A"], "does not say"), (["GTV_CT", "GTV_PET"], "twice")],
)
def test_a_plan_that_leaves_the_choice_open_asks(ct, scan, tmp_path, names, cause):
    with pytest.raises(SegmentChoiceError, match=cause):
        read_tumours(write_rtstruct(tmp_path / "rs", dict.fromkeys(names, prism(ct, 10, 20))), scan)


def test_a_folder_serves_if_it_holds_one_mask(ct, scan, plan):
    write_dicom(ct, plan.parent / "CT")
    assert len(read_tumours(plan.parent, scan)) == 2
    (plan.parent / "copy").write_bytes(plan.read_bytes())
    with pytest.raises(InputError, match=r"2 masks.*copy, rs\.dcm"):
        read_tumours(plan.parent, scan)


def test_a_plan_of_another_scan_is_refused(ct, plan, tmp_path):
    with pytest.raises(InputError, match="another scan"):
        read_tumours(plan, read_ct(write_dicom(ct, tmp_path / "other")))


ROLES = {
    Role.TUMOUR: "GTV-1|GTVp|iGTV|GTV_lung|Lung nodule|lungTumor|Neoplasm, Primary|Mass|Nodule 3 - Annotation 0|"
    "Sub-solid nodule|Peri-hilar mass|GTV 60Gy|Tumour without atelectasis|Lung sub-pleural nodule|Lymphoma mass|"
    "Lungentumor|Tumeur|Lésion 2|Nódulo|lungnodule|肺结节 A",
    Role.OTHER: "Lung_L|LungR|Lungs-GTV|PTV 60|ITV|GTV+5mm|GTVn|SpinalCord|Background|lung_upper_lobe_left|rib_left_4|"
    "Lung_sub_GTV|Lungs minus tumour|Non-tumor lung|Peri-tumoral|perinodular|Tumor bed|Primary bronchus|Dose 20[Gy]",
    Role.UNKNOWN: "Segment_1|Label 2|RUL|甲",
}


@pytest.mark.parametrize("role", ROLES)
def test_what_names_say(role):
    assert [name for name in ROLES[role].split("|") if role_of_name(name) is not role] == []


def seg_of(scan, masks, kind="BINARY", **options):
    descriptions = [
        highdicom.seg.SegmentDescription(n, name, codes.SCT.Tissue, codes.SCT.Tissue, "MANUAL")
        for n, name in enumerate(masks, 1)
    ]
    images, array = [*map(pydicom.dcmread, scan.files)], np.stack([*masks.values()], axis=-1).astype(np.uint8)
    return highdicom.seg.Segmentation(
        images, array, kind, descriptions, uid.generate_uid(), 2, uid.generate_uid(), 1, "T", "T", "1", "1", **options
    )


@pytest.mark.parametrize("kind", ["BINARY", "FRACTIONAL", "LABELMAP"])
@pytest.mark.parametrize("other", ["Lungs", "Background"])
def test_a_segs_organs_and_background_are_no_nodules(ct, scan, nodule, tmp_path, kind, other):
    seg_of(scan, {other: ~nodule, "Tumor": nodule}, kind).save_as(tmp_path / "seg")
    (tumour,) = read_tumours(tmp_path / "seg", scan)
    assert np.array_equal(voxels(tumour, ct), nodule)
    assert [segment.name for segment in read_segments(tmp_path / "seg", scan)] == [other, "Tumor"]


@pytest.mark.parametrize("missing", [["SpacingBetweenSlices"], ["SpacingBetweenSlices", "SliceThickness"]])
@pytest.mark.parametrize("levels", [[9], [8, 12], [7, 9, 11], [8, 9, 12]])
def test_a_frame_is_one_slice_thick_whatever_the_seg_leaves_out(ct, scan, nodule, tmp_path, missing, levels):
    mask = nodule & np.isin(np.arange(len(nodule)), levels)[:, None, None]
    seg = seg_of(scan, {"A": mask})
    for keyword in missing:
        del seg.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0][keyword]
    del seg.ReferencedSeriesSequence
    seg.save_as(tmp_path / "seg")
    assert np.array_equal(voxels(read_tumours(tmp_path / "seg", scan)[0], ct), mask)


@pytest.mark.parametrize("name", ["Right upper lobe", "Mass with an irregular margin", "Ring-shaped lesion"])
def test_what_may_be_a_second_tumour_is_not_dropped_in_silence(scan, nodule, tmp_path, name):
    seg_of(scan, {"Nodule": nodule, name: nodule}).save_as(tmp_path / "seg")
    with pytest.raises(SegmentChoiceError, match="may be a tumour"):
        read_tumours(tmp_path / "seg", scan)


def test_our_own_outlines_are_nodules_whatever_their_names(ct, scan, tmp_path):
    write_seg_nrrd([Segment("Right upper lobe", NODULE.mask(ct))], ct, tmp_path / "a.seg.nrrd")
    assert [segment.name for segment in read_tumours(tmp_path / "a.seg.nrrd", scan)] == ["Right upper lobe"]


def test_a_label_of_an_organs_size_is_not_taken_for_a_nodule():
    labels = np.zeros((60, 40, 40), np.uint8)
    labels[2:58, 5:35, 5:35], labels[20:24, 20:24, 20:24] = 1, 2
    image = to_sitk(labels, axial_affine([3, 3, 3]))
    with pytest.raises(SegmentChoiceError, match="Label 1, Label 2"):
        read_tumours(image, None)
    assert read_tumours(image, None, "2")[0].mask.shape == (4, 4, 4)


PROCESSED = {
    "shifted": lambda mask: ndimage.shift(mask * 255, 0.3, order=1).round().astype(np.uint8),
    "smoothed": lambda mask: ndimage.gaussian_filter(mask * 100, 0.7).round().astype(np.uint8),
    "cubic": lambda mask: ndimage.shift(mask * 255, 0.2),
    "probability": lambda mask: ndimage.gaussian_filter(mask, 0.6) * 0.98 + 0.01,
    "halved": lambda mask: mask / 2,
    "rescaled": lambda mask: mask * 0.9999 + 1e-5,
    "counted from 1": lambda mask: mask + 1,
    "NaN outside": lambda mask: np.where(mask, 1, np.nan),
}


@pytest.mark.parametrize("process", PROCESSED)
def test_a_processed_mask_is_one_outline(ct, scan, nodule, tmp_path, process):
    write_volume(ct.with_array(PROCESSED[process](nodule.astype(float))), tmp_path / "m.nii.gz")
    (segment,) = read_tumours(tmp_path / "m.nii.gz", scan)
    assert segment.mask.array.sum() == pytest.approx(nodule.sum(), rel=0.06)


@pytest.mark.parametrize(("value", "dtype"), [(1, np.uint8), (255, np.uint8), (1000, np.int16), (255, np.float32)])
@pytest.mark.parametrize("is_one_voxel", [True, False])
def test_a_mask_of_two_values_is_taken_as_it_is(ct, scan, nodule, value, dtype, is_one_voxel):
    if is_one_voxel:
        nodule = np.arange(nodule.size).reshape(nodule.shape) == nodule.argmax()
    (segment,) = read_tumours(to_sitk((nodule * value).astype(dtype), ct.affine), scan)
    (piece,) = nodules_in(segment, ct)
    assert np.array_equal(voxels(piece, ct), nodule)


def test_high_labels_that_touch_stay_apart(ct, scan, nodule):
    labels = nodule * np.where(np.arange(ct.shape[2]) < 25, 100, 255).astype(np.uint8)
    assert [segment.label for segment in read_tumours(to_sitk(labels, ct.affine), scan)] == [100, 255]


def test_an_image_or_interpolated_labels_are_no_mask(ct, scan, nodule):
    noise = np.random.default_rng(0).integers(0, 256, ct.shape).astype(np.uint8)
    for array in (ct.array, noise, ndimage.shift(nodule * 2.0, 0.3, order=1)):
        with pytest.raises(InputError, match="not a mask"):
            read_tumours(to_sitk(array, ct.affine), scan)


@pytest.mark.parametrize("seed", range(3))
def test_specks_are_no_nodules(ct, nodule, seed):
    specks = (np.random.default_rng(seed).random(ct.shape) < 0.001) & ~ndimage.binary_dilation(nodule, iterations=7)
    (found,) = nodules_in(Segment("A", ct.with_array(nodule | specks)), ct)
    assert np.array_equal(voxels(found, ct), nodule)
