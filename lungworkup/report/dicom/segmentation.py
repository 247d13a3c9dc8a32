"""The outlines as a binary DICOM Segmentation, on the CT's own pixels."""

from collections.abc import Sequence

import highdicom as hd
import numpy as np
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.uid import CTImageStorage
from skimage.color import rgb2lab

from lungworkup.images.dicom.seg import solid_part_description
from lungworkup.images.masks import resample_mask
from lungworkup.images.volume import Volume
from lungworkup.nodule.measure import Nodule
from lungworkup.report.dicom.codes import as_label, own_code, site_of
from lungworkup.report.dicom.source import PRODUCT, Source, SourceSlice, decimal_strings, new_series
from lungworkup.schema.appearance import OUTLINE_COLOUR, SOLID_COLOUR, Colour
from lungworkup.schema.errors import InputError
from lungworkup.schema.version import __version__

SERIES_NUMBER = 9001


def segmentation(source: Source, nodules: Sequence[Nodule]) -> hd.seg.Segmentation:
    """Build the Segmentation, in which segment n is nodule n. Solid parts follow, and overlap their nodules."""
    masks = [nodule.segment.mask for nodule in nodules]
    descriptions = [_description(n, nodule, nodule.name, OUTLINE_COLOUR) for n, nodule in enumerate(nodules, 1)]
    for number, nodule in enumerate(nodules, 1):
        segment = nodule.as_stored
        if segment.solid and segment.solid.array.any():
            masks.append(segment.solid)
            descriptions.append(solid := _description(len(masks), nodule, f"{nodule.name} solid part", SOLID_COLOUR))
            solid.SegmentDescription = solid_part_description(number, segment.solid_found_as)
            solid.SegmentedPropertyTypeCodeSequence = [
                hd.sr.CodedConcept.from_code(own_code("solid_part", "Solid part"))
            ]

    # A whole series of empty frames would take gigabytes.
    used = [one for one in source.slices if any(_is_on(mask, one.plane) for mask in masks)]
    planes = [one.plane for one in used]
    pixels = np.zeros((len(masks), len(planes), source.shared.Rows, source.shared.Columns), np.uint8)
    for layer, mask, description in zip(pixels, masks, descriptions, strict=True):
        on = [index for index, plane in enumerate(planes) if _is_on(mask, plane)]
        if not on:
            raise InputError(f"'{description.SegmentLabel}' lies between the CT's DICOM slices.")
        layer[on] = [resample_mask(mask, planes[index])[0] for index in on]
    row_mm, column_mm = planes[0].spacing[1:]

    # highdicom takes either single-frame images or one enhanced file. Stand-ins let it take any mix of files.
    stand_ins = {hd.UID(): one for one in used}
    images = [source.image(CTImageStorage, uid) for uid in stand_ins]
    for image, plane in zip(images, planes, strict=True):
        image.ImagePositionPatient = decimal_strings(plane.affine[:3, 3])
    thickness_mm = float(source.shared.SliceThickness)
    seg = hd.seg.Segmentation(
        images,
        np.moveaxis(pixels, 0, -1),
        hd.seg.SegmentationTypeValues.BINARY,
        descriptions,
        pixel_measures=hd.PixelMeasuresSequence((row_mm, column_mm), thickness_mm, source.spacing_mm),
        device_serial_number="none",
        content_label="NODULES",
        **new_series(SERIES_NUMBER, "nodule outlines"),
    )
    _refer_to_real_images(seg, stand_ins)
    return seg


def _refer_to_real_images(seg: hd.seg.Segmentation, stand_ins: dict[hd.UID, SourceSlice]) -> None:
    series = seg.ReferencedSeriesSequence[0]
    references = [*seg.get("SourceImageSequence", ())]
    for frame in seg.PerFrameFunctionalGroupsSequence:
        references += frame.DerivationImageSequence[0].SourceImageSequence
    # Looked up first, because the frames of several segments share an item.
    for item, one in [(item, stand_ins[item.ReferencedSOPInstanceUID]) for item in references]:
        item.ReferencedSOPClassUID, item.ReferencedSOPInstanceUID = one.class_uid, one.instance_uid
        if one.frame:
            item.ReferencedFrameNumber = one.frame
    series.ReferencedInstanceSequence = []
    for instance_uid, class_uid in {one.instance_uid: one.class_uid for one in stand_ins.values()}.items():
        series.ReferencedInstanceSequence.append(item := Dataset())
        item.ReferencedSOPClassUID, item.ReferencedSOPInstanceUID = class_uid, instance_uid


def _is_on(mask: Volume, plane: Volume) -> bool:
    return bool(resample_mask(mask, plane.around(mask)).any())


def _description(number: int, nodule: Nodule, name: str, colour: Colour) -> hd.seg.SegmentDescription:
    site, side = site_of(nodule)
    region = hd.sr.CodedConcept.from_code(site)
    if side:
        region.AnatomicRegionModifierSequence = [hd.sr.CodedConcept.from_code(side)]
    return hd.seg.SegmentDescription(
        number,
        as_label(name),
        codes.SCT.MorphologicallyAbnormalStructure,
        codes.SCT.Nodule,
        hd.seg.SegmentAlgorithmTypeValues.SEMIAUTOMATIC,
        hd.AlgorithmIdentificationSequence(PRODUCT, codes.DCM.ArtificialIntelligence, __version__),
        tracking_uid=hd.UID(),
        tracking_id=as_label(name),
        anatomic_regions=[region],
        display_color=hd.color.CIELabColor(*rgb2lab(np.array(colour)).tolist()),
    )
