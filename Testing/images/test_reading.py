import gzip

import highdicom
import nibabel
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom.sr.codedict import codes
from scipy import ndimage

from lungworkup import InputError, measure_nodules, read_ct
from lungworkup.images.files import to_sitk, voxel_files, write_volume
from lungworkup.images.labelmaps import write_seg_nrrd
from lungworkup.images.masks import Segment, resample_mask
from lungworkup.images.phantom import Ellipsoid, scanned
from lungworkup.images.volume import Volume, axial_affine
from Testing.builders import reordered, write_dicom

NODULE, CORE = Ellipsoid((2, -1, 1), (17, 12, 14), -560), Ellipsoid((3, -1, 1), 7)


@pytest.fixture(scope="module")
def ct():
    return scanned([NODULE, CORE], size_mm=(45, 50, 56), spacing=(1.25, 0.7, 0.7))


def saved(volume, path):
    write_volume(volume, path)
    return path


def labelmap(ct, *shapes):
    return ct.with_array(
        sum(n * resample_mask(shape.mask(ct), ct).astype(np.uint8) for n, shape in enumerate(shapes, 1))
    )


@pytest.mark.parametrize(("seed", "suffix"), list(enumerate([".nii.gz", ".nii", ".nrrd", ".mha", ".mhd", ""] * 2)))
def test_results_do_not_depend_on_format_or_axis_order(ct, tmp_path, seed, suffix):
    rng = np.random.default_rng(seed)
    mask = labelmap(ct, NODULE)
    expected = measure_nodules(saved(ct, tmp_path / "a.nrrd"), at=[(4, 1, 0)], mask=saved(mask, tmp_path / "m.nrrd"))
    other = reordered(ct, rng)
    path = saved(other, tmp_path / f"肺 ct{suffix}") if suffix else write_dicom(other, tmp_path / "肺 ct")
    actual = measure_nodules(path, at=[(4, 1, 0)], mask=saved(reordered(mask, rng), tmp_path / "n.nii.gz"))
    # DICOM numbers and describes its own slices, which here need not be axial.
    own = () if suffix else ("image_number", "slice_thickness_mm")
    for first, second in zip(expected, actual, strict=True):
        names = [name for name in first.findings.values if name not in own]
        names += first.pleura.values
        assert [second[name] for name in names] == pytest.approx([first[name] for name in names], abs=1e-3)


def test_dicom_gives_its_header_and_instance_numbers(ct, tmp_path):
    upside_down = Volume(ct.array[::-1], ct.affine @ np.array([[-1, 0, 0, len(ct.array) - 1], *np.eye(4)[1:]]))
    scan = read_ct(write_dicom(upside_down, tmp_path, ConvolutionKernel=["I70f", "2"], ContrastBolusAgent="Iodine"))
    assert (scan.header.kernel, scan.header.contrast) == ("I70f 2", True)
    assert scan.image_number(ct.to_physical([0, 5, 5])) == 1


def test_a_tilted_gantry_keeps_every_voxel_in_its_place(ct, tmp_path):
    affine = ct.affine.copy()
    affine[1, 0] = 0.3
    assert read_ct(write_dicom(Volume(ct.array, affine), tmp_path)).hu.affine == pytest.approx(affine, abs=1e-5)


def test_a_study_folder_yields_its_one_ct_series(ct, tmp_path):
    write_dicom(ct, tmp_path / "a" / "b")
    write_dicom(ct.crop(np.s_[0:2, 0:9, 0:9]), tmp_path / "scout", ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"])
    (tmp_path / "notes.txt").write_text("stray")
    (tmp_path / "copy").write_bytes((tmp_path / "a" / "b" / "IM3").read_bytes())
    assert np.array_equal(read_ct(tmp_path).hu.array, ct.array)


def test_several_series_are_listed_and_one_can_be_chosen(ct, tmp_path):
    write_dicom(ct, tmp_path / "a", SeriesNumber=2, SeriesDescription="Lung")
    write_dicom(ct.crop(np.s_[0:5, 0:40, 0:40]), tmp_path / "b", SeriesNumber=3)
    with pytest.raises(InputError, match=r"`series`: 2 \('Lung', 36 images, 1.25 mm\); 3"):
        read_ct(tmp_path)
    assert {read_ct(tmp_path, series=name).hu.shape for name in ("3", "3.0")} == {(5, 40, 40)}


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.nrrd", "a.mha"])
@pytest.mark.parametrize("compressed", [False, True])
def test_a_file_that_was_cut_off_is_refused_in_one_sentence(ct, tmp_path, capfd, name, compressed):
    sitk.WriteImage(to_sitk(ct.array, ct.affine), path := tmp_path / name, compressed)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 9 // 10])
    with pytest.raises(InputError, match="damaged"):
        read_ct(path)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", ["a.nii.gz", "a.nrrd", "a.mha"])
def test_compressed_voxels_with_a_garbled_stretch_are_refused(ct, tmp_path, name):
    noisy = ct.array + np.random.default_rng(0).integers(50, size=ct.shape).astype(ct.array.dtype)
    sitk.WriteImage(to_sitk(noisy, ct.affine), path := tmp_path / name, True)
    content = bytearray(path.read_bytes())
    content[9000:9100] = bytes(100)
    path.write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        read_ct(path)


@pytest.mark.parametrize("name", ["a.nii", "a.nrrd", "a.mha"])
def test_a_4d_file_is_read_only_if_it_has_one_volume(ct, tmp_path, name):
    image = to_sitk(ct.array, ct.affine)
    sitk.WriteImage(sitk.JoinSeries([image]), tmp_path / name)
    assert np.array_equal(read_ct(tmp_path / name).hu.array, ct.array)
    assert read_ct(tmp_path / name).hu.affine == pytest.approx(ct.affine, abs=1e-4)
    sitk.WriteImage(sitk.JoinSeries([image, image]), tmp_path / name)
    with pytest.raises(InputError, match="4D"):
        read_ct(tmp_path / name)


def test_a_nifti_keeps_the_tilt_of_its_sform(ct, tmp_path):
    content, affine = bytearray(saved(ct, tmp_path / "a.nii").read_bytes()), ct.affine.copy()
    affine[1, 0] = 0.3
    content[280:328] = (affine[:3, [2, 1, 0, 3]] * [[-1], [-1], [1]]).astype("<f4").tobytes()
    (tmp_path / "a.nii").write_bytes(content)
    assert read_ct(tmp_path / "a.nii").hu.affine == pytest.approx(affine, abs=1e-3)


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("a.nrrd", lambda ct: ct.with_array((ct.array // 6 + 200).clip(0, 255).astype(np.uint8)), "window-levelled"),
        ("a.nrrd", lambda ct: ct.with_array(np.abs(ct.array)), "MR, PET"),
        ("a.nrrd", lambda ct: Volume(ct.array, ct.affine / 1000), "another unit"),
        ("a.tif", lambda ct: ct, "not a DICOM, NIfTI.*usual ending"),
        (
            "a.nii",
            lambda ct: Volume(np.resize(ct.array, (3, 512, 512)), axial_affine([1, 1, 1])),
            "without its geometry",
        ),
    ],
)
def test_what_is_no_ct_in_millimetres_is_refused(ct, tmp_path, name, change, cause):
    with pytest.raises(InputError, match=cause):
        read_ct(saved(change(ct), tmp_path / name))


@pytest.mark.parametrize(("shift", "cause"), [(1024, "without its rescaling"), (-1024, "rescaled twice")])
def test_a_padded_ct_with_the_wrong_intercept_is_refused(ct, tmp_path, shift, cause):
    hu = ct.array.copy()
    hu[:, :20] = 40  # the chest wall
    hu[0, 0], hu[0, 1] = -2000 - shift, -700 - shift  # padding, and its blurred rim
    with pytest.raises(InputError, match=cause):
        read_ct(saved(ct.with_array(hu + shift), tmp_path / "a.nrrd"))


@pytest.mark.parametrize(
    ("offset", "value", "cause"),
    [
        (252, np.zeros(2, "<i2"), "no orientation"),  # qform_code and sform_code
        (292, np.array(90, "<f4"), "contradicts"),  # the origin in srow_x
        (80, np.array(1, "<f4"), "contradicts"),  # pixdim
    ],
)
def test_a_nifti_must_say_where_it_lies_in_one_way(ct, tmp_path, offset, value, cause):
    content = bytearray(saved(ct, tmp_path / "a.nii").read_bytes())
    content[254:256] = b"\2\0"  # sform_code, as nibabel sets it
    content[offset : offset + value.nbytes] = value.tobytes()
    (tmp_path / "a.nii").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_ct(tmp_path / "a.nii")


def test_a_nifti_in_metres_that_says_so_is_read(ct, tmp_path):
    content = bytearray(saved(Volume(ct.array, ct.affine / 1000), tmp_path / "a.nii").read_bytes())
    content[123] = 1  # xyzt_units
    (tmp_path / "a.nii").write_bytes(content)
    assert read_ct(tmp_path / "a.nii").hu.affine == pytest.approx(ct.affine, abs=1e-3)


def test_a_nifti_pair_is_checked_by_its_voxel_file(ct, tmp_path):
    assert np.array_equal(read_ct(saved(ct, tmp_path / "a.hdr")).hu.array, ct.array)
    (tmp_path / "a.img").write_bytes((tmp_path / "a.img").read_bytes()[:-100])
    with pytest.raises(InputError, match="damaged"):
        read_ct(tmp_path / "a.hdr")


def test_a_scan_that_was_resampled_to_1_mm_from_the_origin_is_measured_with_its_mask(ct, tmp_path):
    grid, labels = axial_affine([1, 1, 1]), labelmap(ct, NODULE).array
    files = saved(Volume(ct.array, grid), tmp_path / "ct.nii"), saved(Volume(labels, grid), tmp_path / "m.nii")
    (nodule,) = measure_nodules(files[0], mask=files[1], pleura=False, predictions=False)
    assert nodule["volume_mm3"] == pytest.approx(np.count_nonzero(labels), rel=0.03)


def test_a_mask_without_geometry_is_not_placed_by_chance(ct, tmp_path):
    sitk.WriteImage(sitk.GetImageFromArray(labelmap(ct, NODULE).array), tmp_path / "m.nii.gz")
    with pytest.raises(InputError, match="gz looks like an array saved without its geometry"):
        measure_nodules(saved(ct, tmp_path / "ct.nrrd"), mask=tmp_path / "m.nii.gz")


def test_an_oversized_image_is_refused_from_its_header(tmp_path):
    (tmp_path / "a.nrrd").write_text(
        "NRRD0004\ntype: short\ndimension: 3\nsizes: 9000 9000 9000\nendian: little\nencoding: raw\n\n"
    )
    with pytest.raises(InputError, match="limit"):
        read_ct(tmp_path / "a.nrrd")


def test_a_mask_on_another_grid_is_matched_by_position(ct, tmp_path):
    fine = Volume(np.zeros((70, 70, 70), np.uint8), axial_affine([0.4] * 3, (-12.1, -14.3, -13.2)))
    (nodule,) = measure_nodules(saved(ct, tmp_path / "ct.nrrd"), mask=saved(labelmap(fine, NODULE), tmp_path / "m.mha"))
    assert nodule.findings.centre == pytest.approx(NODULE.centre, abs=0.2)
    assert nodule["volume_mm3"] == pytest.approx(np.pi / 6 * 17 * 12 * 14, rel=0.03)


def test_separate_nodules_under_one_label_get_a_row_each(ct, tmp_path):
    both = labelmap(ct, NODULE, Ellipsoid((-20, 15, 0), 6))
    mask = saved(both.with_array(np.minimum(both.array, 1)), tmp_path / "m.nrrd")
    nodules = measure_nodules(saved(ct, tmp_path / "ct.nrrd"), mask=mask)
    assert [nodule.name for nodule in nodules] == ["Label 1 (1)", "Label 1 (2)"]
    assert [nodule["long_axis_mm"] for nodule in nodules] == pytest.approx([17, 6], abs=0.5)


def test_overlapping_segments_keep_their_names_and_voxels(ct, tmp_path):
    segments = [Segment("结节 A", NODULE.mask(ct)), Segment("B", CORE.mask(ct))]
    write_seg_nrrd(segments, ct, tmp_path / "a.seg.nrrd")
    assert sitk.ReadImage(tmp_path / "a.seg.nrrd").GetNumberOfComponentsPerPixel() == 2
    nodules = measure_nodules(saved(ct, tmp_path / "ct.nrrd"), mask=tmp_path / "a.seg.nrrd")
    assert [(n.name, n.segment.mask.array.sum()) for n in nodules] == [(s.name, s.mask.array.sum()) for s in segments]


@pytest.mark.parametrize("kind", ["BINARY", "FRACTIONAL"])
def test_dicom_seg_is_read_for_its_own_scan_only(ct, tmp_path, kind):
    folder = write_dicom(ct, tmp_path / "ct")
    images = sorted(map(pydicom.dcmread, folder.iterdir()), key=lambda image: -image.InstanceNumber)
    masks = np.stack([resample_mask(shape.mask(ct), ct) for shape in (NODULE, CORE)], axis=-1)
    descriptions = [
        highdicom.seg.SegmentDescription(n, f"S{n}", codes.SCT.Tissue, codes.SCT.Nodule, "MANUAL") for n in (1, 2)
    ]
    highdicom.seg.Segmentation(
        images, masks, kind, descriptions, highdicom.UID(), 2, highdicom.UID(), 1, "Test", "Test", "1", "1"
    ).save_as(tmp_path / "seg.dcm")
    for nodule, mask in zip(
        measure_nodules(folder, mask=tmp_path / "seg.dcm"), masks.transpose(3, 0, 1, 2), strict=True
    ):
        assert np.array_equal(resample_mask(nodule.segment.mask, ct), mask)
    with pytest.raises(InputError, match="another scan"):
        measure_nodules(write_dicom(ct, tmp_path / "other"), mask=tmp_path / "seg.dcm")


@pytest.mark.parametrize(("named", "twin"), [("a.nii.gz", "a.nii"), ("a.nii", "a.nii.gz"), ("a.hdr.gz", "a.hdr")])
def test_the_named_file_is_read_and_not_its_twin(ct, tmp_path, named, twin):
    saved(ct.with_array(ct.array + 100), tmp_path / twin)
    assert np.array_equal(read_ct(saved(ct, tmp_path / named)).hu.array, ct.array)


@pytest.mark.parametrize(("name", "renamed"), [("a.nii", "b.nii.gz"), ("a.nii.gz", "B.NII"), ("a.nrrd", "b")])
def test_a_file_is_read_by_its_content(ct, tmp_path, name, renamed):
    assert np.array_equal(read_ct(saved(ct, tmp_path / name).rename(tmp_path / renamed)).hu.array, ct.array)


@pytest.mark.parametrize(("version", "order"), [(nibabel.Nifti2Image, "<"), (nibabel.Nifti1Image, ">")])
def test_a_scaled_nifti_with_only_a_nearly_square_sform(ct, tmp_path, version, order):
    sform = np.diag([-1, -1, 1, 1]) @ ct.affine[:, [2, 1, 0, 3]]
    sform[1, 2] = 3e-4
    image = version((ct.array.T + 1500).astype(np.uint16) * 2, sform, version.header_class(endianness=order))
    image.header.set_slope_inter(0.5, -1500)
    image.to_filename(tmp_path / "a.nii.gz")
    scan = read_ct(tmp_path / "a.nii.gz")
    assert np.array_equal(scan.hu.array, ct.array)
    assert scan.hu.affine == pytest.approx(ct.affine, abs=1e-3)


@pytest.mark.parametrize("name", ["a.nii", "a.nrrd"])
def test_nan_is_no_tissue(ct, tmp_path, name):
    hu = ct.array.astype(np.float32)
    hu[5, 6, 7] = np.nan
    with pytest.raises(InputError, match="NaN"):
        read_ct(saved(ct.with_array(hu), tmp_path / name))


@pytest.mark.parametrize(("name", "other"), [("a.mhd", "a.raw"), ("a.nhdr", "a.raw"), ("a.hdr", "a.img")])
def test_a_missing_voxel_file_is_named(ct, tmp_path, name, other):
    saved(ct, tmp_path / name)
    (tmp_path / other).unlink()
    with pytest.raises(InputError, match=f"needs the file {other}"):
        read_ct(tmp_path / name)


def test_a_long_tail_is_not_unpacked(ct, tmp_path):
    path = saved(ct, tmp_path / "a.nii.gz")
    path.write_bytes(path.read_bytes() + gzip.compress(bytes(10**7)) * 500)
    with pytest.raises(InputError, match="far beyond the voxels"):
        read_ct(path)


def test_lack_of_memory_is_not_called_damage(ct, tmp_path, monkeypatch):
    def fail(reader):
        raise RuntimeError("Exception thrown in SimpleITK: Failed to allocate memory for image.")

    monkeypatch.setattr(sitk.ImageFileReader, "Execute", fail)
    with pytest.raises(InputError, match="does not fit in the free memory"):
        read_ct(saved(ct, tmp_path / "a.nrrd"))


def chest(matrix, spacing, origin=(0, 0, 0)):
    rows, columns = np.ogrid[-1 : 1 : matrix * 1j, -1 : 1 : matrix * 1j]
    plane = np.where(np.hypot(rows / 0.7, columns / 0.9) < 1, 40, -1000)
    plane[np.hypot(rows / 0.5, (np.abs(columns) - 0.4) / 0.3) < 1] = -850
    return Volume(np.tile(plane.astype(np.int16), (8, 1, 1)), axial_affine(spacing, origin))


@pytest.mark.parametrize(
    ("matrix", "spacing", "cause"),
    [
        (384, (1, 1, 1), "without its geometry"),
        (128, (1, 1, 1), "without its geometry"),
        (512, (0.25, 0.07, 0.07), "too small"),
        (240, (0.15, 0.15, 0.15), "too small"),
        (96, (25, 7, 7), "too large"),
        (512, (10, 4, 4), "too large"),
    ],
)
def test_a_chest_of_an_impossible_size_is_refused(matrix, spacing, cause):
    volume = chest(matrix, spacing)
    with pytest.raises(InputError, match=cause):
        read_ct(to_sitk(volume.array, volume.affine))


@pytest.mark.parametrize(("matrix", "spacing"), [(384, (1, 1, 1)), (512, (0.5, 0.2, 0.2)), (120, (3, 3, 3))])
def test_a_resampled_or_an_infants_chest_is_read(matrix, spacing):
    volume = chest(matrix, spacing, (-150, -150, 40))
    assert repr(read_ct(to_sitk(volume.array, volume.affine))).startswith(f"<Scan of {matrix} × {matrix} × 8 voxels")


def test_a_nrrd_in_centimetres_that_says_so_is_read(ct, tmp_path):
    content = saved(Volume(ct.array, ct.affine / 10), tmp_path / "a.nrrd").read_bytes()
    (tmp_path / "a.nrrd").write_bytes(
        content.replace(b"\nspace origin", b'\nspace units: "cm" "cm" "cm"\nspace origin')
    )
    assert read_ct(tmp_path / "a.nrrd").hu.affine == pytest.approx(ct.affine)


@pytest.mark.parametrize("axis", [0, 1])
def test_a_sliding_projection_is_refused_without_a_header_and_repeated_slices_are_not(ct, axis):
    noisy = ct.array + np.random.default_rng(0).normal(0, 15, ct.shape).astype(np.int16)
    with pytest.raises(InputError, match="MIP"):
        read_ct(to_sitk(ndimage.maximum_filter1d(noisy, 5, axis), ct.affine))
    assert read_ct(to_sitk(noisy.repeat(2, axis), ct.affine)).hu.shape[axis] == 2 * ct.shape[axis]


def test_a_scan_clipped_below_calcium_is_refused(ct):
    hu = ct.array + np.random.default_rng(0).normal(0, 30, ct.shape).astype(np.int16)
    hu[:, :5] = 700
    with pytest.raises(InputError, match="clipped to a window that ends at 150 HU"):
        read_ct(to_sitk(hu.clip(-1350, 150), ct.affine))
    assert read_ct(to_sitk(hu.clip(-1000, 400), ct.affine)).hu.array.max() == 400


def test_a_header_names_its_data_file_without_a_last_line_ending(tmp_path):
    (header := tmp_path / "ct.mhd").write_text("NDims = 3\nElementDataFile = other.raw")
    assert voxel_files(header) == [tmp_path / "other.raw"]
