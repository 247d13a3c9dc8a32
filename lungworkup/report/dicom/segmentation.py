"""The outlines as a binary DICOM Segmentation, on the CT's own pixels."""

from collections.abc import Sequence

import highdicom as hd
import numpy as np
from pydicom.sr.codedict import codes
from skimage.color import rgb2lab

from lungworkup.images.dicom.seg import solid_part_description
from lungworkup.images.masks import resample_mask
from lungworkup.images.volume import Volume
from lungworkup.nodule.measure import Nodule
from lungworkup.report.dicom.codes import as_label, own_code, site_of
from lungworkup.report.dicom.source import PRODUCT, Source, new_series, to_copy_from
from lungworkup.schema.appearance import OUTLINE_COLOUR, SOLID_COLOUR, Colour
from lungworkup.schema.errors import InputError
from lungworkup.schema.version import __version__

SERIES_NUMBER = 9001


def segmentation(source: Source, nodules: Sequence[Nodule]) -> hd.seg.Segmentation:
    """Segment n is nodule n. Solid parts come after all of them, and overlap their nodules."""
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

    images, planes = source.images, source.planes
    if len(images) > 1:  # a whole series of empty frames would take gigabytes
        used = [index for index, plane in enumerate(planes) if any(_is_on(mask, plane) for mask in masks)]
        images, planes = [images[index] for index in used], [planes[index] for index in used]
    pixels = np.zeros((len(masks), len(planes), *source.planes[0].shape[1:]), np.uint8)
    for layer, mask, description in zip(pixels, masks, descriptions, strict=True):
        on = [index for index, plane in enumerate(planes) if _is_on(mask, plane)]
        if not on:
            raise InputError(f"'{description.SegmentLabel}' lies between the CT's DICOM slices.")
        layer[on] = [resample_mask(mask, planes[index])[0] for index in on]
    row_mm, column_mm = planes[0].spacing[1:]
    thickness_mm = float(images[0].get("SliceThickness") or source.spacing_mm)
    return hd.seg.Segmentation(
        to_copy_from(images),
        np.moveaxis(pixels, 0, -1),
        hd.seg.SegmentationTypeValues.BINARY,
        descriptions,
        pixel_measures=hd.PixelMeasuresSequence((row_mm, column_mm), thickness_mm, source.spacing_mm),
        device_serial_number="none",
        content_label="NODULES",
        **new_series(SERIES_NUMBER, "nodule outlines"),
    )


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
