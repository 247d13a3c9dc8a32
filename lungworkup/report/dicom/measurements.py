"""The numbers as a TID 1500 Measurement Report, with a group per nodule that refers to its segment."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from uuid import NAMESPACE_OID, uuid5

import highdicom as hd
from highdicom import sr
from pydicom.sr.codedict import codes

from lungworkup.nodule.measure import Nodule
from lungworkup.report.dicom.codes import OWN_SCHEME, STANDARD, UNITS, own_code, site_of
from lungworkup.report.dicom.source import PRODUCT, Source, new_series
from lungworkup.report.wording import described
from lungworkup.schema.change import CHANGE_MEASUREMENTS
from lungworkup.schema.measurements import DISCLAIMER, GROUPS, PLEURAL_MEASUREMENTS, SIGN_MEASUREMENTS, Measurement
from lungworkup.schema.rules import RULES

SERIES_NUMBER = 9002
DEVICE_UID = f"2.25.{uuid5(NAMESPACE_OID, PRODUCT).int}"
CONTAINS = sr.RelationshipTypeValues.CONTAINS
FURTHER_MEASUREMENTS = own_code("further", "Measurements that not every nodule has")
REPORTED = (
    *GROUPS["Size"],
    *GROUPS["Density"],
    *GROUPS["Thresholds"],
    *(replace(declared, label=f"Pleura: {declared.label}") for declared in PLEURAL_MEASUREMENTS.values()),
    *SIGN_MEASUREMENTS.values(),
    *CHANGE_MEASUREMENTS.values(),
    *(Measurement(rule.name, rule.label, "", 0, rule.population) for rule in RULES.values()),
)


def measurement_report(source: Source, seg: hd.seg.Segmentation, nodules: Sequence[Nodule]) -> sr.EnhancedSR:
    """Build the report. Viewers such as QuantitativeReporting fill a table by position, so all groups list alike."""
    shared = set.intersection(*({declared.name for declared, _ in _values(nodule)} for nodule in nodules))
    instances = dict.fromkeys((one.class_uid, one.instance_uid) for one in source.slices)
    device = sr.DeviceObserverIdentifyingAttributes(DEVICE_UID, PRODUCT)
    content = sr.MeasurementReport(
        sr.ObservationContext(observer_device_context=sr.ObserverContext(codes.DCM.Device, device)),
        codes.LN.CTUnspecifiedBodyRegion,
        [_group(seg, number, nodule, shared) for number, nodule in enumerate(nodules, 1)],
        title=codes.DCM.ImagingMeasurementReport,
    )
    return sr.EnhancedSR(
        [*(source.image(*uids) for uids in instances), seg],
        content,
        is_complete=True,
        coding_schemes=[hd.coding_schemes.CodingSchemeIdentificationItem(OWN_SCHEME, f"{PRODUCT} column names")],
        **new_series(SERIES_NUMBER, "nodule measurements"),
    )


def _group(
    seg: hd.seg.Segmentation, number: int, nodule: Nodule, shared: set[str]
) -> sr.VolumetricROIMeasurementsAndQualitativeEvaluations:
    segment = seg.get_segment_description(number)
    measurements, further, evaluations = [], [], []
    for declared, value in _values(nodule):
        name = STANDARD.get(declared.name) or own_code(declared.name, declared.label)
        if isinstance(value, str):
            evaluations.append((name, value))
        elif declared.name in shared:
            measurements.append(sr.Measurement(name, float(value), UNITS[declared.unit]))
        else:
            further.append(sr.NumContentItem(name, float(value), UNITS[declared.unit], relationship_type=CONTAINS))
    group = sr.VolumetricROIMeasurementsAndQualitativeEvaluations(
        sr.TrackingIdentifier(segment.tracking_uid, segment.tracking_id),
        referenced_segment=sr.ReferencedSegment(
            seg.SOPClassUID,
            seg.SOPInstanceUID,
            number,
            source_series=sr.SourceSeriesForSegmentation(seg.ReferencedSeriesSequence[0].SeriesInstanceUID),
        ),
        finding_category=codes.SCT.MorphologicallyAbnormalStructure,
        finding_type=codes.SCT.Nodule,
        finding_sites=[sr.FindingSite(*site_of(nodule))],
        measurements=measurements,
    )
    # The template allows an evaluation to be text, but highdicom's class for one takes only codes.
    advice = nodule.assessment.advice if nodule.assessment else ""
    comment = " ".join(filter(None, [described(nodule), advice, *nodule.cautions, DISCLAIMER]))
    for name, text in [*evaluations, (codes.DCM.Comment, comment)]:
        group[0].ContentSequence.append(sr.TextContentItem(name, text, CONTAINS))
    # An empty number would keep the columns in line too, but highdicom cannot read a report that has one.
    if further:
        container = sr.ContainerContentItem(FURTHER_MEASUREMENTS, False, relationship_type=CONTAINS)
        container.ContentSequence = sr.ContentSequence(further)
        group[0].ContentSequence.append(container)
    return group


def _values(nodule: Nodule) -> Iterator[tuple[Measurement, float | str]]:
    values = nodule.values
    predictions = sorted(nodule.predictions.items())
    outcomes = [Measurement(name, f"{found.label} (model)", "", 0, "") for name, found in predictions]
    for declared in (*REPORTED, *outcomes):
        if (value := values.get(declared.name)) is not None:
            yield declared, value
