"""Label maps, and Slicer's .seg.nrrd with its named segments on overlapping layers."""

from dataclasses import replace
from functools import partial
from itertools import count, takewhile
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from lungworkup.images.files import affine_of, to_sitk, write_image
from lungworkup.images.mask_values import as_labels, without_nan
from lungworkup.images.masks import Segment, crop_to_bbox, resample_mask
from lungworkup.images.segment_choice import Entry, MaskFile, Role
from lungworkup.images.volume import Array, Volume
from lungworkup.schema import tags
from lungworkup.schema.appearance import OUTLINE_COLOUR, SOLID_COLOUR
from lungworkup.schema.errors import InputError
from lungworkup.schema.stored import check_format_version

# A label that is both this long and this large, beside others, is no tumour.
ORGAN_MM, ORGAN_MM3 = 150, 300_000


def label_map_file(image: sitk.Image, name: str) -> MaskFile:
    segments = _segments(image, name)
    roles = [Role.OTHER if len(segments) > 1 and _has_organ_size(one.mask) else Role.UNKNOWN for one in segments]
    return MaskFile(
        name,
        [Entry(one.name, one.label, partial(replace, one), role) for one, role in zip(segments, roles, strict=True)],
        is_ours=image.HasMetaDataKey("Segment0_Tags") and tags.FORMAT in image.GetMetaData("Segment0_Tags"),
    )


def _has_organ_size(mask: Volume) -> bool:
    return bool(mask.size_mm.max() > ORGAN_MM and np.count_nonzero(mask.array) * mask.voxel_mm3 > ORGAN_MM3)


def _segments(image: sitk.Image, path: str) -> list[Segment]:
    layers = sitk.GetArrayViewFromImage(image).reshape(*image.GetSize()[::-1], -1)
    affine = affine_of(image)
    if image.HasMetaDataKey("Segment0_ID"):
        return _named_segments({key: image.GetMetaData(key) for key in image.GetMetaDataKeys()}, layers, affine, path)
    if layers.shape[3] > 1:
        raise InputError(f"{path} is not a mask: it has several values per voxel, and no segments that name them.")
    whole = Volume(without_nan(layers[..., 0], path), affine)
    used = whole.around(crop_to_bbox(whole))
    if not used.array.size:
        return []
    labels = as_labels(used.array, path)
    corners = np.unique(labels[tuple(slice(None, None, max(side - 1, 1)) for side in labels.shape)])
    # Some programs count from 1, and so give the background a label.
    background = (
        corners[0] if used.shape == whole.shape and len(corners) == 1 and 0 < labels.min() < labels.max() else 0
    )
    return [
        Segment(f"Label {int(label)}", crop_to_bbox(used.with_array(labels == label)), label=int(label))
        for label in np.unique(labels[labels != background])
    ]


def _named_segments(fields: dict[str, str], layers: Array, affine: Array, path: str) -> list[Segment]:
    outlines, solid_parts = {}, {}
    for number in takewhile(lambda n: f"Segment{n}_ID" in fields, count()):
        prefix = f"Segment{number}_"
        own = {key.removeprefix(prefix): value for key, value in fields.items() if key.startswith(prefix)}
        try:
            own_tags = dict(tag.partition(":")[::2] for tag in own.get("Tags", "").split("|"))
            version = int(own_tags.get(tags.FORMAT, tags.FORMAT_VERSION))
            annotations = tags.decode(own_tags.get(tags.READING))
            label = int(own.get("LabelValue", 1))
            inside = layers[..., int(own.get("Layer", number))] == label
        except (IndexError, ValueError) as error:
            raise InputError(f"The header of {path} is damaged at segment {number}.") from error
        check_format_version(version, tags.FORMAT_VERSION, path)
        mask = crop_to_bbox(Volume(inside, affine))
        if tags.SOLID_PART_OF in own_tags:
            solid_parts[own_tags[tags.SOLID_PART_OF]] = mask, own_tags.get(tags.FOUND_AS)
        else:
            outlines[own["ID"]] = Segment(own.get("Name", own["ID"]), mask, annotations=annotations, label=label)
    for outline_id in outlines.keys() & solid_parts.keys():
        solid, found_as = solid_parts[outline_id]
        outlines[outline_id] = replace(outlines[outline_id], solid=solid, solid_found_as=found_as)
    return list(outlines.values())


def write_seg_nrrd(segments: list[Segment], ct: Volume, path: Path, noun: str = "Nodule") -> None:
    """Writes the segments on the CT's whole grid, so that any viewer overlays them. Overlap adds a layer."""
    entries = []
    for number, segment in enumerate(segments, 1):
        outline_id = f"{noun}_{number}"
        annotations = f"{tags.READING}:{tags.encode(segment.annotations)}|" if segment.annotations else ""
        entries.append((outline_id, segment.name, segment.mask, OUTLINE_COLOUR, annotations))
        if segment.solid is not None:
            link = f"{tags.SOLID_PART_OF}:{outline_id}|{tags.FOUND_AS}:{segment.solid_found_as or ''}|"
            entries.append((f"{outline_id}_solid", f"{segment.name} solid part", segment.solid, SOLID_COLOUR, link))

    label_type = np.min_scalar_type(len(entries))
    layers = [np.zeros(ct.shape, label_type)]
    top_labels = [0]
    fields = {
        "Segmentation_MasterRepresentation": "Binary labelmap",
        "Segmentation_ReferenceImageExtentOffset": "0 0 0",
    }
    for number, (segment_id, name, mask, colour, link) in enumerate(entries):
        box = ct.box_around(mask)
        inside = resample_mask(mask, ct.crop(box))
        layer = next((n for n, labels in enumerate(layers) if not labels[box][inside].any()), len(layers))
        if layer == len(layers):
            layers.append(np.zeros(ct.shape, label_type))
            top_labels.append(0)
        top_labels[layer] += 1
        layers[layer][box][inside] = top_labels[layer]
        own = {
            "ID": segment_id,
            "Name": " ".join(name.split()),
            "Color": " ".join(map(str, colour)),
            "Layer": str(layer),
            "LabelValue": str(top_labels[layer]),
            "Extent": " ".join(f"{side.start} {side.stop - 1}" for side in reversed(box)),
            "Tags": f"{tags.FORMAT}:{tags.FORMAT_VERSION}|{link}",
        }
        fields |= {f"Segment{number}_{key}": value for key, value in own.items()}

    image = to_sitk(np.stack(layers, axis=-1) if len(layers) > 1 else layers[0], ct.affine)
    for key, value in fields.items():
        image.SetMetaData(key, value)
    write_image(image, path, compress=True)
