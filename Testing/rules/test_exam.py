"""The one answer for an exam, its pasted text, and the stage."""

import random
import re
from dataclasses import replace
from functools import cache

import pytest

from lungworkup import InputError, Scan
from lungworkup.images.masks import Segment
from lungworkup.images.phantom import Ellipsoid, scanned
from lungworkup.nodule.measure import measure
from lungworkup.pleura.corrections import ALSO_TOUCHES
from lungworkup.report.brief import NEXT_STEPS, exam_brief, nodule_brief
from lungworkup.report.paragraph import paragraph
from lungworkup.rules.assess import with_rules
from lungworkup.rules.exam import Exam, Reading, conclusion_of
from lungworkup.rules.stage import AcceptedLesion, index_tumour, stage_of
from lungworkup.schema.ct_signs import CtSigns
from lungworkup.schema.pleura import PleuralFindings

SCREENING = {"indication": "first-screening", "benign_pattern": "no"}
INCIDENTAL = {"indication": "incidental", "age": 60, "previous_cancer": "none", "immunosuppressed": "no"}
INCIDENTAL |= {"high_risk": "no", "benign_pattern": "no"}


@cache
def model():
    ball = Ellipsoid((0, 0, 0), 10)
    scan = Scan(scanned([ball], size_mm=30, spacing=1))
    return scan, measure(scan, Segment("N", ball.mask(scan.hu)), -300)


def exam_of(sizes, facts, own=()):
    """Solid nodules of exactly these diameters, far apart. `own` has each one's further facts and annotations."""
    (scan, ball), nodules = model(), []
    for number, (mm, more) in enumerate(zip(sizes, own or [{}] * len(sizes), strict=True), 1):
        lengths = {name: mm for name in ball.findings.values if re.search("(axis|diameter)_mm", name)}
        findings = replace(ball.findings, values={**ball.findings.values, **lengths, "x_mm": 100.0 * number})
        annotations = more | {"facts": facts | more.get("facts", {})}
        nodules.append(
            replace(ball, findings=findings, segment=Segment(f"N{number}", ball.segment.mask, annotations=annotations))
        )
    return Exam(with_rules(scan, nodules, [None] * len(nodules)), reading=Reading(facts))


def test_a_dozen_nodules_get_one_category_and_the_small_ones_one_sentence():
    text = paragraph(exam_of([4, 5, 9.5, *[3.5] * 8, 6.9], SCREENING))
    findings, impression, *_ = text.split("\n\n")
    assert [line.split()[0] for line in findings.splitlines()] == ["FINDINGS", "N3:", "N12:", "There"]
    assert "10 other nodules under 6 mm" in findings
    assert text.count("Lung-RADS") == 1
    assert "category 4A: CT in 3 months.\nIt is decided by N3, a solid nodule of 9.5 mm" in impression


@pytest.mark.parametrize("facts", [SCREENING, INCIDENTAL])
def test_the_exam_has_the_answer_of_its_largest_solid_nodule_in_any_order(facts):
    rng = random.Random(0)
    for _ in range(25):
        sizes = [rng.uniform(3, 29) for _ in range(rng.randint(1, 5))]
        assert conclusion_of(exam_of(sizes, facts)).nodule["mean_diameter_mm"] == max(sizes)


@pytest.mark.parametrize(
    ("mm", "facts", "more", "says"),
    [
        (5.94, SCREENING, {}, ["5.9 mm", "category 2:", "within a millimetre of category 3"]),
        (7.6, SCREENING, {}, ["7.6 mm", "category 3:", "within a millimetre of category 4A"]),
        (5.6, INCIDENTAL, {}, ["mean diameter 6 mm", "CT at 6–12"]),
        (12.4, INCIDENTAL, {}, ["12 x 12 mm"]),
        (30.3, {}, {"cancer": True}, ["mass", "30.3 x 30.3 mm", "cT2a.", "within a millimetre of cT1c"]),
    ],
)
def test_a_size_is_shown_as_its_rule_reads_it(mm, facts, more, says):
    text = paragraph(exam_of([mm], facts, [more]))
    assert [words for words in says if words not in text] == []


def test_a_small_nodule_does_not_answer_for_a_mass_or_for_one_that_waits_for_a_fact():
    text = paragraph(exam_of([4, 45], INCIDENTAL))
    assert "no routine follow-up" not in text
    assert "A mass needs diagnostic work-up." in text
    assert "N1 is a solid mass of 35 mm" in paragraph(exam_of([35, 45], {})).partition("IMPRESSION")[2]
    waiting = exam_of([4, 20], {"indication": "first-screening"}, [{"facts": {"benign_pattern": "no"}}, {}])
    assert conclusion_of(waiting) is None
    assert "Lung-RADS v2022 is not applied to N2 until this is stated: benign calcium or fat." in paragraph(waiting)


def test_only_a_confirmed_sign_is_stated_as_fact():
    (nodule,) = exam_of([12], {})
    signs = {"spiculation": "yes", "calcification": "yes"}
    text = paragraph([replace(nodule, signs=CtSigns(signs, signs, {}, ["calcification"]))])
    assert "It shows calcification. Possible spiculation, not confirmed." in text


def test_the_text_names_every_surface_that_a_mass_touches():
    (nodule,) = exam_of([50], {})
    values = {"pleural_relation": "attached", "pleural_surface": "costal", "attachment_distance_mm": 40}
    pleura = PleuralFindings(values, {}, [ALSO_TOUCHES.format("mediastinal")], {}, {})
    text = paragraph([replace(nodule, pleura=pleura)])
    assert "abut the costal pleura over 40 mm. It may also touch the mediastinal pleura." in text


def test_a_negative_exam_is_category_1_only_once_confirmed_and_whole():
    confirmed = SCREENING | {"nodule_count": 0}
    assert "category 1: screening CT in 12 months" in paragraph(Exam(reading=Reading(confirmed)))
    for reading in (Reading(SCREENING), Reading({"nodule_count": 0}), Reading(confirmed, covers_the_lungs=False)):
        assert conclusion_of(Exam(reading=reading)) is None
    assert "No reader has confirmed" in paragraph(Exam(reading=Reading(SCREENING)))


@pytest.mark.parametrize(
    ("mm", "lobe", "lesions", "expected"),
    [
        (9, "RUL", [], ("T3", None)),
        (9, "RLL", [], ("T4", None)),
        (9, "LLL", [], ("T1c", "M1a")),
        (5, "LLL", [], ("T1c", None)),
        (9, "LLL", [("rib", False)], ("T1c", "M1b")),
        (5, "RUL", [("rib", False), ("spine", False)], ("T1c", "M1c1")),
        (5, "RUL", [("rib", True)], ("T3", None)),
        (5, "RUL", [("spine", True), ("pelvis", False)], ("T4", "M1b")),
    ],
)
def test_what_other_findings_would_mean_for_t_and_m(mm, lobe, lesions, expected):
    exam = exam_of([25, mm], {}, [{"facts": {"lobe": "RUL"}}, {"facts": {"lobe": lobe}}])
    stage = stage_of(index_tumour(exam), exam, [AcceptedLesion("L", *lesion) for lesion in lesions])
    assert stage.t == "T1c"
    assert (stage.t_if_confirmed, stage.m_if_confirmed) == expected


def test_a_mass_over_150_mm_is_measured_and_a_lung_is_refused():
    mass = Ellipsoid((0, 0, 0), (190, 60, 60))
    scan = Scan(scanned([mass], size_mm=(210), spacing=5.0))
    nodule = measure(scan, Segment("Mass", mass.mask(scan.hu)), -300)
    assert nodule["long_axis_mm"] == pytest.approx(190, abs=6)
    assert "over 150 mm" in paragraph([nodule])
    with pytest.raises(InputError, match="mostly air"):
        measure(scan, Segment("Label", Ellipsoid((0, 0, 0), 190).mask(scan.hu)), -300)


def test_undecided_candidates_limit_the_text_and_keep_a_scan_from_being_negative():
    confirmed = Reading({"indication": "first-screening", "nodule_count": 0})
    assert conclusion_of(Exam(reading=confirmed)).value == "1"
    waiting = Exam(reading=replace(confirmed, undecided_mm=[4.2, 8.5]))
    assert conclusion_of(waiting) is None
    assert "2 candidates of up to 9 mm from the automatic search are undecided" in paragraph(waiting)


@pytest.mark.parametrize("seed", range(15))
def test_the_panels_brief_agrees_with_the_text_and_has_a_category_for_each_answer(seed):
    rng = random.Random(seed)
    facts = rng.choice([SCREENING, INCIDENTAL, INCIDENTAL | {"high_risk": "yes"}])
    exam = exam_of([rng.uniform(3, 20) for _ in range(rng.randint(1, 4))], facts)
    brief, text = exam_brief(exam), paragraph(exam)
    assert all(line in text for line in (brief.headline.partition(": ")[2], *brief.limits))
    assert exam[brief.key_index] is conclusion_of(exam).nodule
    for nodule in exam:
        category = nodule_brief(nodule).category
        assert category == nodule["lung_rads"] if facts is SCREENING else category in NEXT_STEPS.values()
