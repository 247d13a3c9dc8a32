"""Advice with several nodules and over time, and the properties that it must have."""

import random
from dataclasses import replace

import pytest

from lungworkup import measure_nodules, read_ct
from lungworkup.images.masks import Segment
from lungworkup.images.phantom import Ellipsoid, scanned
from lungworkup.images.scan import Scan
from lungworkup.nodule.change import change_since
from lungworkup.nodule.measure import measure
from lungworkup.report.paragraph import paragraph
from lungworkup.rules.assess import with_rules
from lungworkup.rules.primary import with_most_suspicious_marked
from lungworkup.schema.change import kept
from Testing.rules.test_rules import SCREENED, answer, since, sizes

INCIDENTAL = {"indication": "incidental", "age": 60, "previous_cancer": "none", "immunosuppressed": "no"}
INCIDENTAL |= {"high_risk": "no", "benign_pattern": "no"}
SCREENING = {"indication": "repeat-screening", "age": 60, "benign_pattern": "no"}
IN_THE_HEART = (-22, 6, -199)


def nodule_of(shapes, facts=None, **scanner):
    scan = Scan(scanned(shapes, **{"size_mm": 36, **scanner}))
    return scan, measure(scan, Segment("N", shapes[0].mask(scan.hu), annotations={"facts": facts or {}}), -300)


def followed(before, scan, nodule, days=365):
    change = change_since({"days": days, "values": before, "why_not_compared": ""}, kept(nodule.findings))
    return with_rules(scan, [nodule], [change])[0]


def test_of_two_masses_the_larger_is_taken_for_the_cancer_whatever_their_margins():
    _, nodule = nodule_of([Ellipsoid((0, 0, 0), 12)])

    def mass(mm, spiculation):
        lengths = {name: mm for name in nodule.values if name.endswith(("_axis_mm", "_diameter_mm"))}
        values = nodule.values | lengths | {"spiculation": spiculation}
        return replace(nodule, findings=replace(nodule.findings, values=values))

    marked = with_most_suspicious_marked([mass(55, "yes"), mass(110, None)])
    assert [each.segment.annotations.get("cancer") for each in marked] == [None, True]


def test_the_dominant_nodule_keeps_its_advice_and_the_other_points_to_it():
    shapes = [Ellipsoid((-10, 0, 0), 22), Ellipsoid((16, 8, 0), 4)]
    ct = scanned(shapes, size_mm=56, spacing=1)
    masks = [Segment(name, shape.mask(ct)) for name, shape in zip("AB", shapes, strict=True)]
    large, small = measure_nodules(Scan(ct), mask=masks, facts=INCIDENTAL, predictions=False, pleura=False)
    assert large["fleischner"] == "consider CT at 3 months, PET/CT or tissue sampling"
    assert small["fleischner"] == "no routine follow-up; the most suspicious nodule guides management"
    assert small["fleischner"] in small["advice"]
    assert f"IMPRESSION\n{large['advice']}\nIt is decided by A" in paragraph([small, large])


@pytest.mark.parametrize(
    ("nodule", "more", "says"),
    [
        (sizes(24, 16), {}, "PET/CT, biopsy or resection"),
        (sizes(24, 16), {"like_count": 3}, "PET/CT, biopsy or resection"),
        (sizes(14, 7), {}, "highly suspicious if its solid part"),
        (sizes(14, 7), since(20, 14, 7), "highly suspicious if its solid part"),
        (sizes(9), {"juxtapleural": "yes"}, "no routine follow-up"),
        (sizes(9), {"pleural_relation": "fissure"}, "no follow-up if it has the shape of an intrapulmonary lymph node"),
        (sizes(12), {"juxtapleural": "yes"} | since(365, 9), "grown by 2 mm"),
        (sizes(9), since(730, 9), "no further follow-up"),
        (sizes(7), since(730, 6) | {"prior": "grown"}, "follow-up goes on"),
        (sizes(7), since(365, 7), "the times count from the CT that first showed it"),
        (sizes(12, 0), since(730, 12, 0), "every 2 years until 5 years"),
        (sizes(12, 0), since(1826, 12, 0), "no further follow-up"),
        (sizes(12, 4), since(1826, 12, 4), "no further follow-up"),
    ],
)
def test_what_changes_management_is_in_fleischners_answer(nodule, more, says):
    assert says in answer("fleischner", nodule, more).value


def test_what_would_change_a_lung_rads_category_is_in_its_text():
    text = answer("lung_rads", SCREENED, sizes(8), pleural_relation="fissure", spiculation="yes").text
    assert "category 2 if it is smooth" in text
    assert "4X if" in text


def random_nodule(rng):
    total = round(rng.uniform(3, 34), 1)
    return total, rng.choice([0, round(total * rng.uniform(0.15, 0.8), 1), total])


def category(now, *prior):
    return answer("lung_rads", SCREENED, sizes(*now), since(*prior) if prior else {}).value


def test_a_rescan_never_raises_the_category():
    rng = random.Random(1)
    for _ in range(600):
        before, scale = random_nodule(rng), rng.uniform(0.96, 1.04)
        assert category([scale * mm for mm in before], rng.uniform(1, 2000), *before) <= category(before), before


def test_more_size_or_growth_never_lowers_the_category():
    rng = random.Random(2)
    for _ in range(1200):
        before, days = random_nodule(rng), rng.uniform(30, 1500)
        prior = rng.choice([(), (days,), (days, *before), (days, *before)])
        steps = []
        total, solid = before
        for _ in range(2):
            growth = rng.choice([0, rng.uniform(0, 2), rng.uniform(0, 8)])
            is_solid, total = solid == total, total + growth
            solid = total if is_solid else solid and min(solid + rng.choice([0, rng.uniform(0, 3)]), total - 0.2)
            steps.append((total, solid))
        less, more = (category(step, *prior) for step in steps)
        # The guideline makes slow growth 4B, and the faster growth of a solid nodule under 8 mm 4A.
        assert more >= less or (is_solid and len(prior) > 1 and (less, more) == ("4B", "4A")), (prior, steps)


def test_faster_growth_of_a_subsolid_nodule_never_lowers_the_category():
    for now in [(13.6, 3), (18, 3), (12, 4.6), (18, 9)]:
        assert category(now, 200, 12, 3) >= category(now, 900, 12, 3)


def test_a_type_that_flips_with_no_other_change_is_no_growth():
    scan, nodule = nodule_of([Ellipsoid((0, 0, 0), 12, -240)], SCREENING)
    _, earlier = nodule_of([Ellipsoid((0, 0, 0), 12, -310)], noise_hu=5)
    earlier = kept(earlier.findings) | {"type": "ground-glass", "solid_long_axis_mm": 0, "solid_mean_diameter_mm": 0}
    later = followed(earlier | {"peak_hu": nodule["peak_hu"] - 40}, scan, nodule)
    assert (later["type"], later["change"], later["lung_rads"]) == ("solid", "stable", "2")


def test_a_solid_part_smaller_than_a_slice_is_no_growth():
    scan, nodule = nodule_of([Ellipsoid((0, 0, 0), 16, -550)], SCREENING, spacing=(5, 0.7, 0.7))
    before = kept(nodule.findings)
    solid = {"type": "part-solid", "solid_long_axis_mm": 3.6, "solid_mean_diameter_mm": 3.2, "peak_hu": -200}
    later = followed(before, scan, replace(nodule, findings=replace(nodule.findings, values=nodule.values | solid)))
    assert (later["change"], later["lung_rads"]) == ("stable", "2")


def test_a_new_solid_part_is_growth_even_though_the_mass_is_stable():
    halo = Ellipsoid((0, 0, 0), 16, -600)
    later = followed(kept(nodule_of([halo])[1].findings), *nodule_of([halo, Ellipsoid((0, 0, 0), 5)], SCREENING))
    assert later["mass_change_percent"] < 10
    assert (later["change"], later["lung_rads"]) == ("grown", "4B")


def test_bts_takes_the_longest_diameter_and_spares_a_benign_nodule():
    flat = sizes(4.5) | {"long_axis_mm": 5.5, "volume_mm3": 60} | since(90, 4)
    assert answer("bts_growth", flat).value == "work-up"
    assert answer("bts_growth", flat, benign_pattern="yes").text.startswith("does not apply")
    assert answer("bts_growth", flat, volume_mm3_verdict="stable").value == "no growth"


def test_imais_ratio_counts_only_solid_contact():
    def imai(solid, solid_contact):
        pleura = {"pleural_relation": "attached", "arch_ratio": 1.1, "solid_attachment_distance_mm": solid_contact}
        return answer("imai_arch", sizes(20, solid), pleura).value

    assert [imai(0, None), imai(10, 0), imai(10, 9), imai(19, 19)] == [None, None, "negative", "positive"]


def test_the_most_suspicious_finding_is_marked_unless_the_reader_has_chosen():
    shapes = [Ellipsoid((0, 0, 0), *size_and_hu) for size_and_hu in [(18, 600), (20, -650), (13, 40), (5, 40)]]
    nodules = [nodule_of([shape], spacing=1)[1] for shape in shapes]

    def marked(index=0, **annotations):
        given = nodules.copy()
        given[index] = replace(given[index], segment=replace(given[index].segment, annotations=annotations))
        return [bool(nodule.segment.annotations.get("cancer")) for nodule in with_most_suspicious_marked(given)]

    assert marked() == [False, False, True, False]
    assert marked(3, cancer=True) == [False, False, False, True]
    assert marked(2, cancer=False) == marked(2, facts={"benign_pattern": "yes"}) == [False, True, False, False]
    assert "the most suspicious of the 4 findings" in paragraph(with_most_suspicious_marked(nodules))


def test_a_node_in_the_mediastinum_is_not_staged_unless_its_lobe_is_stated(data):
    scan = read_ct(data / "series" / "LIDC-IDRI-0003" / "ct.nii.gz")
    mask = [Segment("Node", Ellipsoid(IN_THE_HEART, 12).mask(scan.hu))]
    options = {"mask": mask, "cancer": True, "predictions": False, "pleura": False}
    (node,), (tumour,) = (measure_nodules(scan, facts=facts, **options) for facts in ({}, {"lobe": "LUL"}))
    assert (node["lobe"], node["clinical_t"], tumour["clinical_t"]) == (None, None, "T1b")
    assert "outside the aerated lung" in paragraph([node])
    assert "No lung nodule" not in paragraph([node])
