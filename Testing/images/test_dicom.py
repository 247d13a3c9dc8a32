import os
import re

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom import uid

from lungworkup import InputError, measure_nodules, read_ct
from lungworkup.images.dicom import folder as dicom_folder
from lungworkup.images.errors import without_identifiers
from lungworkup.images.phantom import Ellipsoid, scanned
from lungworkup.images.volume import Volume
from lungworkup.schema.slices import even_stack
from Testing.builders import write_dicom

NODULE = Ellipsoid((2, -1, 1), (9, 7, 8))


@pytest.fixture(scope="module")
def ct():
    ct = scanned([NODULE], size_mm=(40, 30, 34), spacing=(1.25, 0.7, 0.8))
    return ct.with_array(ct.array.clip(-1024).astype(np.int16))


@pytest.fixture
def folder(ct, tmp_path):
    return write_dicom(ct, tmp_path / "患者 1")


def images_in(folder):
    return sorted(map(pydicom.dcmread, folder.iterdir()), key=lambda image: -image.InstanceNumber)


def rewrite(folder, change, **options):
    for image in images_in(folder):
        change(image)
        pydicom.dcmwrite(image.filename, image, **options)


def assert_same(scan, ct):
    assert np.array_equal(scan.hu.array, ct.array)
    assert scan.hu.affine == pytest.approx(ct.affine, abs=1e-5)


def item(**fields):
    dataset = pydicom.Dataset()
    dataset.update(fields)
    return [dataset]


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian])
def test_other_plain_syntaxes(ct, folder, syntax):
    rewrite(folder, lambda image: setattr(image.file_meta, "TransferSyntaxUID", syntax))
    assert_same(read_ct(folder), ct)


@pytest.mark.parametrize("syntax", [uid.RLELossless, uid.JPEGLSLossless])
def test_compression_by_pydicom(ct, folder, syntax):
    rewrite(folder, lambda image: image.compress(syntax))
    assert_same(read_ct(folder), ct)


@pytest.mark.parametrize("compressor", ["JPEG", "JPEG2000"])
def test_compression_by_gdcm(ct, folder, tmp_path, compressor):
    def compress(image):
        sitk.WriteImage(sitk.GetImageFromArray(image.pixel_array), tmp_path / "one.dcm", True, compressor=compressor)
        packed = pydicom.dcmread(tmp_path / "one.dcm")
        assert packed.file_meta.TransferSyntaxUID.is_compressed
        image["PixelData"], image.file_meta.TransferSyntaxUID = packed["PixelData"], packed.file_meta.TransferSyntaxUID

    rewrite(folder, compress)
    assert_same(read_ct(folder), ct)


def test_files_without_a_preamble(ct, folder):
    def strip(image):
        image.preamble, image.file_meta = None, pydicom.dataset.FileMetaDataset()

    rewrite(folder, strip, implicit_vr=True, little_endian=True)
    assert_same(read_ct(folder), ct)


def test_files_with_a_meta_header_but_no_preamble(ct, folder):
    for file in folder.iterdir():
        file.write_bytes(file.read_bytes()[132:])
    assert_same(read_ct(folder), ct)


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege on Windows")
def test_a_linked_folder_is_followed(ct, folder, tmp_path):
    (tmp_path / "study").mkdir()
    (tmp_path / "study" / "ct").symlink_to(folder)
    assert_same(read_ct(tmp_path / "study"), ct)


@pytest.mark.parametrize("compression", [None, uid.JPEGLSLossless, uid.RLELossless])
def test_an_enhanced_file_with_shuffled_frames(ct, folder, tmp_path, compression):
    frames = [images_in(folder)[n] for n in np.random.default_rng(0).permutation(len(ct.array))]
    image = pydicom.dcmread(frames[0].filename)
    moved = ("ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing", "RescaleIntercept", "RescaleSlope")
    image.SharedFunctionalGroupsSequence = item(
        PlaneOrientationSequence=item(ImageOrientationPatient=image.ImageOrientationPatient),
        PixelMeasuresSequence=item(PixelSpacing=image.PixelSpacing, SliceThickness=2),
        PixelValueTransformationSequence=item(RescaleIntercept=-1024, RescaleSlope=1, RescaleType="HU"),
        CTReconstructionSequence=item(ConvolutionKernel="FC51"),
    )
    image.PerFrameFunctionalGroupsSequence = [
        item(PlanePositionSequence=item(ImagePositionPatient=frame.ImagePositionPatient))[0] for frame in frames
    ]
    for name in moved:
        del image[name]
    image.SOPClassUID = uid.EnhancedCTImageStorage
    image.set_pixel_data(np.stack([frame.pixel_array for frame in frames]), "MONOCHROME2", 16)
    if compression:
        image.compress(compression)
    image.save_as(tmp_path / "enhanced", enforce_file_format=True)
    scan = read_ct(tmp_path / "enhanced")
    assert_same(scan, ct)
    assert (scan.header.kernel, scan.slice_thickness_mm) == ("FC51", 2)


def test_frames_without_positions_follow_the_first(ct, folder, tmp_path):
    image = images_in(folder)[0]
    image.set_pixel_data((ct.array + 1024).astype(np.int16), "MONOCHROME2", 16)
    image.save_as(tmp_path / "frames")
    with pytest.raises(InputError, match="how far apart"):
        read_ct(tmp_path / "frames")
    image.SpacingBetweenSlices = 1.25
    image.save_as(tmp_path / "frames")
    assert_same(read_ct(tmp_path / "frames"), ct)


@pytest.mark.parametrize("compression", [None, uid.RLELossless, uid.JPEGLSLossless])
def test_each_slice_has_its_own_rescaling(ct, folder, compression):
    def rescale(image):
        slope, intercept = (0.5, -1100.5) if image.InstanceNumber % 2 else (1, -2000)
        stored = (image.pixel_array - 1024 - intercept) / slope
        image.set_pixel_data(stored.astype(np.uint16), "MONOCHROME2", 16)
        image.RescaleSlope, image.RescaleIntercept = slope, intercept
        if compression:
            image.compress(compression)

    rewrite(folder, rescale)
    assert_same(read_ct(folder), ct)


def test_a_slice_that_has_lost_its_rescaling_is_named(folder):
    rewrite(folder, lambda image: image.InstanceNumber == 5 and delattr(image, "RescaleIntercept"))
    with pytest.raises(InputError, match=r"IM\d+ lacks the rescale intercept"):
        read_ct(folder)


def test_bits_beyond_those_stored_are_ignored(ct, folder):
    def overlay(image):
        image.PixelData = (image.pixel_array.astype(np.uint16) | 0x4000).tobytes()
        image.PixelRepresentation, image.BitsStored, image.HighBit = 0, 12, 11

    rewrite(folder, overlay)
    assert_same(read_ct(folder), ct)


@pytest.mark.parametrize("padding", [np.int16(-2000), np.int16(-32768), np.uint16(63536)])
def test_padding_changes_no_measurement(ct, folder, padding):
    def pad(image):
        stored = image.pixel_array.astype(padding.dtype)
        stored[:4] = padding
        image.set_pixel_data(stored, "MONOCHROME2", 16)
        image.add_new("PixelPaddingValue", "SS" if padding < 0 else "US", int(padding))

    (clean,) = measure_nodules(folder, at=[NODULE.centre], pleura=False)
    rewrite(folder, pad)
    assert read_ct(folder).hu.array[:, :4].max() <= -1024
    (padded,) = measure_nodules(folder, at=[NODULE.centre], pleura=False)
    assert padded["volume_mm3"] == pytest.approx(clean["volume_mm3"], rel=0.02)


def test_a_second_export_under_new_uids_is_read_once(ct, folder):
    for image in images_in(folder):
        image.SOPInstanceUID = uid.generate_uid()
        image.save_as(f"{image.filename} (1)")
    assert_same(read_ct(folder), ct)


def test_one_uid_for_all_files_loses_no_slice(ct, folder):
    rewrite(folder, lambda image: setattr(image, "SOPInstanceUID", "1.2.3"))
    assert_same(read_ct(folder), ct)


def test_phases_and_a_reference_image_in_one_series(ct, tmp_path):
    later = ct.with_array(ct.array + 20)
    write_dicom(ct, tmp_path / "a", SeriesInstanceUID="1.2.3", AcquisitionNumber=1)
    write_dicom(later, tmp_path / "b", SeriesInstanceUID="1.2.3", AcquisitionNumber=2)
    write_dicom(ct.crop(np.s_[0:1, 0:9, 0:9]), tmp_path / "c", SeriesInstanceUID="1.2.3")
    with pytest.raises(InputError, match=r"2 CT series.*1\.1 \(.*1\.2 \("):
        read_ct(tmp_path)
    assert_same(read_ct(tmp_path, series="1.2"), later)

    write_dicom(later, tmp_path / "b", SeriesInstanceUID="1.2.3", AcquisitionNumber=1)
    with pytest.raises(InputError, match="different slices at one position"):
        read_ct(tmp_path)


@pytest.mark.parametrize("differing", ["AcquisitionNumber", "SeriesNumber"])
@pytest.mark.parametrize("shift", [0.5, 3.3])
def test_phases_whose_slices_fall_between_each_other_are_not_merged(ct, tmp_path, differing, shift):
    later = Volume(ct.array + 20, ct.affine.copy())
    later.affine[:3, 3] = ct.to_physical([shift, 0, 0])
    write_dicom(ct, tmp_path / "a", SeriesInstanceUID="1.2.3", **{differing: 1})
    write_dicom(later, tmp_path / "b", SeriesInstanceUID="1.2.3", **{differing: 2})
    with pytest.raises(InputError, match="2 CT series"):
        read_ct(tmp_path)
    assert_same(read_ct(tmp_path, series="1.2"), later)


def test_acquisitions_that_follow_one_another_are_one_scan(ct, folder):
    rewrite(folder, lambda image: setattr(image, "AcquisitionNumber", (image.InstanceNumber - 1) // 4))
    assert_same(read_ct(folder), ct)


@pytest.mark.parametrize("skip", [[3], [1, 2, 28], [*range(1, 8, 2), *range(24, 31, 2)]])
def test_missing_or_sparser_slices_elsewhere_change_nothing(ct, folder, tmp_path, skip):
    scan, whole = read_ct(write_dicom(ct, tmp_path / "fewer", skip=skip)), read_ct(folder)
    assert np.array_equal(np.delete(scan.hu.array, skip, 0), np.delete(ct.array, skip, 0))
    assert scan.hu.affine == pytest.approx(ct.affine, abs=1e-5)
    assert scan.image_number(NODULE.centre) == whole.image_number(NODULE.centre)
    assert scan.interpolation_caution(ct.crop(np.s_[10:22, 0:5, 0:5])) is None
    assert f"{len(skip)} of 32 are interpolated" in scan.interpolation_caution(ct)


@pytest.mark.parametrize("seed", range(30))
def test_uneven_slices_are_interpolated_where_they_lie(seed):
    rng = np.random.default_rng(seed)
    gaps = np.repeat(rng.choice([0.625, 0.7, 1, 1.25, 2.5, 5], 3), rng.integers(3, 40, 3))
    heights = rng.uniform(-300, 300) + rng.choice([-1, 1]) * np.cumsum(gaps)
    stack = even_stack(np.round(np.outer(heights, [0, 0.2, 1]), 2).tolist(), "It")
    even = np.empty(len(stack.sources))
    stack.fill(even, heights)
    step = abs(stack.step[2])
    assert even == pytest.approx(stack.first[2] + stack.step[2] * np.arange(len(even)), abs=0.1 * step + 0.01)
    assert even[[0, -1]] == pytest.approx(heights[[0, -1]], abs=step)


@pytest.mark.parametrize("flips", [(-1, -1, 1), (-1, 1, -1), (1, -1, -1)], ids=["prone", "feet first", "both"])
def test_the_patients_position_does_not_matter(ct, tmp_path, flips):
    steps = flips[::-1]
    affine = ct.affine * [*steps, 1]
    affine[:3, 3] = ct.to_physical([0 if step > 0 else n - 1 for step, n in zip(steps, ct.shape, strict=True)])
    stored = Volume(ct.array[tuple(slice(None, None, step) for step in steps)], affine)
    assert_same(read_ct(write_dicom(stored, tmp_path)), ct)


@pytest.mark.parametrize(("size", "compression"), [(200, None), (700, None), (-10, None), (-99, uid.RLELossless)])
def test_a_file_that_was_cut_off_is_named(folder, size, compression):
    if compression:
        rewrite(folder, lambda image: image.compress(compression))
    (folder / "IM5").write_bytes((folder / "IM5").read_bytes()[:size])
    with pytest.raises(InputError, match=r"IM5 is (a )?damaged"):
        read_ct(folder)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"skip": range(7, 12)}, "missing"),
        ({"Modality": "PT"}, "modality is PT"),
        ({"RescaleType": "MGML"}, "rescale type is MGML"),
        ({"RescaleIntercept": 0}, "without its rescaling"),
        ({"PixelSpacing": [0, 0]}, "damaged header"),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "LOCALIZER"]}, "scouts"),
    ],
)
def test_an_unusable_series_is_refused_with_its_cause(ct, tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        read_ct(write_dicom(ct, tmp_path, **options))


def test_limits_hold_before_any_pixel_is_read(folder, monkeypatch):
    rewrite(folder, lambda image: image.update({"Rows": 60_000, "Columns": 60_000}))
    with pytest.raises(InputError, match="voxels, and the limit"):
        read_ct(folder)
    monkeypatch.setattr(dicom_folder, "MAX_FILES", 10)
    with pytest.raises(InputError, match="limit of 10 files"):
        read_ct(folder)


@pytest.mark.parametrize("acquisition", [1, 2])
def test_a_position_that_was_imaged_twice_is_read_once(ct, folder, acquisition):
    rewrite(folder, lambda image: setattr(image, "AcquisitionNumber", 1))
    for image in images_in(folder)[3:5]:
        noise = np.random.default_rng(0).integers(-30, 30, image.pixel_array.shape)
        image.set_pixel_data((image.pixel_array + noise).astype(np.int16), "MONOCHROME2", 16)
        image.InstanceNumber, image.AcquisitionNumber = image.InstanceNumber + 100, acquisition
        image.save_as(f"{image.filename} again")
    assert_same(read_ct(folder), ct)


def test_other_anatomy_at_one_position_is_refused(folder):
    image = images_in(folder)[3]
    image.set_pixel_data(image.pixel_array + 500, "MONOCHROME2", 16)
    image.save_as(folder / "other")
    with pytest.raises(InputError, match="different slices at one position"):
        read_ct(folder)


@pytest.mark.parametrize(
    "fields",
    [
        {"ImageType": ["DERIVED", "PRIMARY", "AXIAL", "CT_SOM5 MIP"]},
        {"ImageType": ["DERIVED", "SECONDARY", "REFORMATTED", "MIN IP"]},
        {"SeriesDescription": "Thorax_MIP 8/4", "SliceThickness": 8},
    ],
)
def test_a_projection_is_refused_or_passed_over(ct, tmp_path, fields):
    write_dicom(ct.with_array(ct.array + 50), tmp_path / "a", SeriesNumber=5, **fields)
    with pytest.raises(InputError, match="intensity projection"):
        read_ct(tmp_path)
    write_dicom(ct, tmp_path / "b", SeriesDescription="Thin slices for MIP")
    assert_same(read_ct(tmp_path), ct)
    with pytest.raises(InputError, match="intensity projection"):
        read_ct(tmp_path, series="5")


def test_an_error_can_be_told_without_descriptions_uids_or_file_names(ct, tmp_path):
    def told():
        try:
            read_ct(tmp_path)
        except InputError as error:
            wrapped = InputError(f"Line 2: {error}")
            wrapped.__cause__ = error
        assert "Doe" in str(wrapped)
        return without_identifiers(wrapped)

    for name in "ab":
        write_dicom(ct, tmp_path / name, SeriesDescription=f"Doe's chest {name}", SeriesInstanceUID=f"9.9.{ord(name)}")
    assert "2 CT series" in told()
    assert not re.search(r"Doe|9\.9", told())
    (tmp_path / "Doe.dcm").write_bytes((tmp_path / "a" / "IM1").read_bytes()[:400])
    assert told() == "Line 2: One of its files is a damaged DICOM file."
