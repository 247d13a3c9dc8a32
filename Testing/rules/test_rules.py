"""The published rules. Each worked example is computed by hand from the publication's formula or table."""

import csv
import random
from pathlib import Path

import numpy as np
import pytest

from benchmarks.pleura_phantoms import Scene, Wall, render
from lungworkup import InputError, measure_nodules, read_ct
from lungworkup.cli import main
from lungworkup.images.masks import Segment
from lungworkup.images.phantom import Ellipsoid
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Volume, axial_affine
from lungworkup.rules.assess import answers_for
from lungworkup.schema.change import CHANGE_MEASUREMENTS, doubling_days
from lungworkup.schema.demo import GROUND_GLASS_AT, PART_SOLID_AT, SOLID_AT
from lungworkup.schema.facts import FACTS
from lungworkup.schema.rules import RULES
from Testing.builders import pleura_of

NOES = ["ever_smoker", "family_lung_cancer", "emphysema", "immunosuppressed", "high_risk", "positive_nodes", "cavity"]
PATIENT = {
    **dict.fromkeys([*NOES, "benign_pattern", "spiculation"], "no"),
    "indication": "incidental",
    "age": 62,
    "sex": "male",
    "previous_cancer": "none",
    "lobe": "RLL",
    "nodule_count": 1,
    "like_count": 1,
    "presumed_cancer": "yes",
    "peripheral": "yes",
    "pack_years": 0,
    "cea": 1,
}
SCREENED = {"indication": "first-screening", "ever_smoker": "yes"}


def sizes(total, solid=None, prefix=""):
    """A round nodule, solid unless its solid part is given."""
    solid = total if solid is None else solid
    values = {
        "type": "solid" if solid == total else "part-solid" if solid else "ground-glass",
        **dict.fromkeys(["long_axis_mm", "axial_long_axis_mm", "mean_diameter_mm"], total),
        **dict.fromkeys(["solid_long_axis_mm", "solid_mean_diameter_mm"], solid),
        "ctr": solid / total,
        "volume_mm3": np.pi / 6 * total**3,
    }
    return {prefix + name: value for name, value in values.items()}


def since(days, *before):
    return {
        "prior": "stable" if before else "new",
        "interval_days": days,
        **(sizes(*before, prefix="prior_") if before else {}),
    }


def answer(rule, *changes, **more):
    patient = PATIENT | ({"presumed_cancer": "no"} if rule == "fleischner" else {})
    return answers_for({name: value for part in (patient, *changes, more) for name, value in part.items()})[rule]


def test_brock():
    everything = dict.fromkeys(["family_lung_cancer", "emphysema", "spiculation"], "yes")
    found = [
        answer("brock_probability", SCREENED, sizes(4), nodule_count=4),
        answer("brock_probability", SCREENED, sizes(15, 5), everything, age=68, sex="female", lobe="LUL"),
        answer("brock_probability", SCREENED, sizes(10, 0), age=55, nodule_count=2),
    ]
    assert [f"{one.value:.4g}" for one in found] == ["0.001125", "0.6789", "0.02139"]


def test_mayo_and_herder():
    first = sizes(10) | {"age": 50}
    second = sizes(15) | {"age": 65, "ever_smoker": "yes", "spiculation": "yes", "lobe": "RUL"}
    found = [
        answer("mayo_probability", first),
        answer("herder_probability", first, fdg_uptake="absent"),
        answer("mayo_probability", second),
        answer("herder_probability", second, fdg_uptake="faint"),
        answer("herder_probability", second, fdg_uptake="intense"),
    ]
    assert [round(one.value, 4) for one in found] == [0.0266, 0.0096, 0.5601, 0.4134, 0.8908]


@pytest.mark.parametrize(
    ("nodule", "more", "advice"),
    [
        (sizes((6 + 4) / 2), {}, "no routine follow-up"),
        (sizes((6 + 5) / 2), {}, "CT at 6–12 months, then consider CT at 18–24"),
        (sizes((10 + 8) / 2), {}, "consider CT at 3 months, PET/CT"),
        (sizes(8.4), {"high_risk": "yes"}, "CT at 6–12 months, then CT at 18–24"),
        (sizes(8.5), {}, "consider CT at 3 months"),
        (sizes(5), {"high_risk": "yes"}, "optional CT at 12"),
        (sizes(7), {"like_count": 2}, "CT at 3–6 months, then consider"),
        (sizes(12), {"like_count": 2}, "consider CT at 3 months, PET/CT"),
        (sizes(5, 0), {}, "no routine follow-up"),
        (sizes(12, 0), {}, "CT at 6–12 months, then every 2 years"),
        (sizes(12, 4), {}, "CT at 3–6 months; if unchanged"),
        (sizes(5, 0), {"like_count": 2}, "CT at 3–6 months; if stable"),
        (sizes(7), since(365, 5), "grown by 2 mm"),
        (sizes(7), since(365, 5.1), "CT at 6–12"),
        (sizes(14, 5), since(120, 14, 3), "growing solid part"),
        (sizes(14, 7), since(120, 14, 7), "persistent solid part of 6 mm"),
        (sizes(7), since(365, 7, 0), "growing solid part"),
        (sizes(7), since(365, 7, 3), "growing solid part"),
        (sizes(7), since(365, 7, 6), "persistent solid part of 6 mm"),
        (sizes(30.4), {}, "consider CT at 3 months"),
    ],
)
def test_fleischner(nodule, more, advice):
    assert answer("fleischner", nodule, more).value.startswith(advice)


@pytest.mark.parametrize(
    ("nodule", "more", "category"),
    [
        (sizes(7.9), {}, "3"),
        (sizes(6.0), since(365), "4A"),
        (sizes(8.6), since(365, 7.0), "4B"),
        *((sizes(mm), {}, category) for mm, category in [(5.94, "2"), (5.95, "3"), (8, "4A"), (15, "4B")]),
        *((sizes(mm), since(365), category) for mm, category in [(3.9, "2"), (4, "3"), (8, "4B")]),
        *((sizes(*mm), {}, category) for mm, category in [((5.9, 3), "2"), ((9, 5.9), "3"), ((9, 6), "4A")]),
        *((sizes(*mm), {}, category) for mm, category in [((20, 8), "4B"), ((29.9, 0), "2"), ((30, 0), "3")]),
        (sizes(6.6), since(380, 5), "4A"),
        (sizes(6.6), since(1100, 5), "4B"),
        (sizes(6.5), since(365, 5), "3"),
        (sizes(9), since(92, 9), "3"),
        (sizes(9), since(30, 9), "4A"),
        (sizes(9), since(182, 9) | {"prior_lung_rads": "3"}, "2"),
        (sizes(7), since(182, 7), "2"),
        (sizes(5, 2), since(365), "3"),
        (sizes(12, 3), since(365, 12, 0), "4A"),
        (sizes(12, 5), since(365, 12, 3), "4B"),
        (sizes(32, 0), since(365, 32, 0), "2"),
        (sizes(9.9), {"juxtapleural": "yes"}, "2"),
        (sizes(10), {"juxtapleural": "yes"}, "4A"),
        (sizes(20), {"benign_pattern": "yes"}, "1"),
        (sizes(7), {"suspicious_features": "yes"}, "4X"),
        (sizes(5), {"suspicious_features": "yes"}, "2"),
    ],
)
def test_lung_rads(nodule, more, category):
    assert answer("lung_rads", SCREENED, nodule, more).value == category


def test_clinical_t():
    cases = {(22, 5): "T1mi", (32, 0): "T1a", (30, 0): "Tis", (31, 4): "T1a", (5, 5): "T1a", (20, 20): "T1b"}
    cases |= {(30.1, 30.1): "T2a", (60, 50): "T2b", (70, 70): "T3", (71, 71): "T4", (25, 21): "T1c"}
    assert {mm: answer("clinical_t", sizes(*mm)).value for mm in cases} == cases
    assert answer("clinical_t", sizes(25, 18), pleural_invasion="visceral").value == "T2a"
    assert [answer("clinical_t", sizes(mm), pleural_invasion="parietal").value for mm in (25, 80)] == ["T3", "T4"]


def test_jcog():
    cases = {(20, 5): "JCOG0804", (24, 12): "JCOG1211", (18, 10): "JCOG0802", (24, 2): "JCOG1211", (24, 13): "none"}
    assert {mm: answer("jcog_group", sizes(*mm)).value for mm in cases} == cases


def test_volume_doubling_time():
    def bts(before, after, days):
        return answer("bts_growth", sizes(7), since(days, 7), prior_volume_mm3=before, volume_mm3=after).value

    assert [round(doubling_days(*case), 1) for case in [(100, 150, 90), (200, 320, 365)]] == [153.9, 538.3]
    assert [bts(100, 150, 90), bts(200, 320, 365), bts(200, 240, 365)] == ["work-up", "intermediate", "no growth"]
    assert [bts(100, 200, 400), bts(100, 200, 601)] == ["work-up", "consider discharge"]


@pytest.mark.parametrize(("mm3", "hu", "mg"), [(1000, -600, 400), (524, -250, 393)])
def test_mass(mm3, hu, mg):
    ct = Volume(np.full((24, 24, 24), -900, np.int16), axial_affine([(mm3 / 1000) ** (1 / 3)] * 3))
    ct.array[7:17, 7:17, 7:17] = hu
    (nodule,) = measure_nodules(Scan(ct), mask=[Segment("N", ct.with_array(ct.array == hu))], predictions=False)
    assert nodule["mass_mg"] == pytest.approx(mg)


@pytest.mark.parametrize(("width_mm", "ratio"), [(1.4, 5.06), (3.5, 1.68)], ids=["types 1 and 2", "types 2 and 3"])
def test_the_highest_type_of_tag_gives_hsus_ratio(width_mm, ratio):
    to_the_tent, beside = np.array([[0, 0, 3.7], [0, 0, 13]]), np.array([[13, 0, -0.5], [13, 0, 15]])
    wall, lines = Wall(tent_depth_mm=4, tent_radius_mm=6), [(to_the_tent, 1.4), (beside, width_mm)]
    ct, mask = render(Scene(wall, np.array([7, 0, 22]), 13, lines=lines), np.random.default_rng(1), 1.0)
    found = pleura_of(ct, mask, {"cancer": True})
    assert (found["tag_count"], found["hsu_likelihood_ratio"]) == (2, ratio)


def test_arch_ratio_and_iizuka():
    def attached(rule, diameter, contact, **more):
        pleura = {"pleural_relation": "attached", "attachment_distance_mm": contact, "arch_ratio": contact / diameter}
        return answer(rule, sizes(diameter), pleura, more)

    assert [attached("imai_arch", 28, 30).value, attached("imai_arch", 20, 18).value] == ["positive", "negative"]
    assert attached("iizuka_score", 24, 16, pack_years=400 / 20).value == 9
    assert attached("iizuka_score", 20, 10, cavity="yes", cea=4.4).value == 2
    assert "at the cut-off" in attached("iizuka_score", 24, 16, cea=4.5).text


@pytest.mark.parametrize(
    ("rule", "outside"),
    [
        *(
            ("fleischner", one)
            for one in [SCREENED, {"age": 34}, {"previous_cancer": "lung"}, {"immunosuppressed": "yes"}]
        ),
        *(
            ("brock_probability", SCREENED | one)
            for one in [{"age": 49}, {"ever_smoker": "no"}, {"previous_cancer": "lung"}]
        ),
        *(
            ("mayo_probability", one)
            for one in [sizes(3), sizes(31), {"nodule_count": 2}, {"previous_cancer": "within-5-years"}]
        ),
        *(
            ("jcog_group", one)
            for one in [sizes(31), {"peripheral": "no"}, {"positive_nodes": "yes"}, {"pleural_invasion": "visceral"}]
        ),
        *(("bts_growth", one) for one in [sizes(4), sizes(10, 0), since(365), {"age": 17}]),
        ("brock_probability", {"indication": "repeat-screening"}),
        ("fleischner", sizes(30.5)),
        ("fleischner", {"presumed_cancer": "yes"}),
        ("lung_rads", {}),
        ("clinical_t", {"presumed_cancer": "no"}),
        ("iizuka_score", {"pleural_relation": "tag"}),
        ("imai_arch", {"pleural_relation": "fissure"}),
    ],
)
def test_a_rule_does_not_apply_outside_its_population(rule, outside):
    found = answer(rule, sizes(10), outside)
    assert (found.value, found.needs) == (None, ())
    assert found.text.startswith("does not apply: ")


def test_missing_inputs_are_named():
    found = answer("brock_probability", SCREENED, sizes(10), sex=None, spiculation=None)
    assert (found.value, found.text, found.needs) == (None, "needs: Sex, Spiculation", ["sex", "spiculation"])
    assert answer("lung_rads", sizes(10), indication="repeat-screening").needs == ["prior"]


def test_a_result_never_rests_on_an_input_that_is_missing():
    rng, results = random.Random(0), set()
    for _ in range(400):
        total = rng.uniform(3, 40)
        values = sizes(total, rng.choice([0, total / 3, total])) | since(
            rng.uniform(30, 900), total / rng.uniform(1, 1.5)
        )
        values |= {"pleural_relation": "attached", "attachment_distance_mm": 12, "arch_ratio": 12 / total} | PATIENT
        values |= {
            name: rng.choice(fact.choices) for name, fact in FACTS.items() if fact.choices and rng.random() < 0.6
        }
        values["presumed_cancer"] = rng.choice(["yes", "no"])
        full = answers_for(values)
        results |= {name for name, one in full.items() if one.value is not None}
        left_out = rng.choice([name for name in PATIENT if name in values])
        for name, one in answers_for(values | {left_out: None}).items():
            assert one.value is None or one.value == full[name].value, (name, left_out)
    assert results == set(RULES)


@pytest.fixture(scope="module")
def outlines(chest):
    shapes = [(SOLID_AT, (14, 11, 12)), (PART_SOLID_AT, (21, 18, 18)), (GROUND_GLASS_AT, (11, 13, 11))]
    return [Segment(f"N{number}", Ellipsoid(*shape).mask(chest)) for number, shape in enumerate(shapes, 1)]


def test_facts_reach_the_table_and_the_report_and_come_back_with_the_outlines(chest_file, outlines, tmp_path, capsys):
    measure_nodules(chest_file, mask=outlines, out=tmp_path / "plain", predictions=False)
    facts = ["indication=incidental", "Age=70", "previous-cancer=none", "immunosuppressed=N", "2:lobe=lul"]
    first, second = tmp_path / "first", tmp_path / "second"
    command = ["nodules", str(chest_file), "--no-predictions", "--mask"]
    stated = [f"--fact={fact}" for fact in facts]
    stated = [str(tmp_path / "plain" / "nodules.seg.nrrd"), *stated, "--out", str(first)]
    assert main([*command, *stated]) == 0
    assert "N1: Fleischner 2017: consider CT at 3 months" in capsys.readouterr().out
    assert "CT at 3–6 months; then by the most suspicious nodule" in (first / "nodules.csv").read_text(encoding="utf-8")
    assert "Age: 70 years" in (first / "report.html").read_text(encoding="utf-8")
    assert main([*command, *stated, "--cancer"]) == 0
    rows = list(csv.DictReader((first / "nodules.csv").read_text(encoding="utf-8").splitlines()))
    assert [(row["lobe"], row["clinical_t"]) for row in rows] == [("", "T1b"), ("LUL", "T1a"), ("", "Tis")]
    assert "fleischner: does not apply: it is marked as known or presumed cancer" in rows[2]["not_measured"]
    assert "mayo_probability: does not apply: the nodule is not solitary" in rows[0]["not_measured"]
    assert "lobe: the image does not show the whole lung" in rows[0]["not_measured"]
    page = (first / "report.html").read_text(encoding="utf-8")
    assert RULES["clinical_t"].citation in page
    assert "does not apply" not in page.replace("The paper does not apply", "")
    assert "part-solid nodule in the left upper lobe" in page
    assert main([*command, str(first / "nodules.seg.nrrd"), "--out", str(second)]) == 0
    assert (second / "nodules.csv").read_bytes() == (first / "nodules.csv").read_bytes()


@pytest.mark.parametrize(
    ("facts", "says"),
    [
        ({"agee": 60}, "no fact named 'agee'"),
        ({"age": "nan"}, "from 0 to 120"),
        ({"age": 600}, "from 0 to 120"),
        ({"sex": 1}, "one of female, male"),
        ({"4:lobe": "RUL"}, "from 1 to 3"),
        ({"1:age": 60}, "about the patient"),
    ],
)
def test_a_bad_fact_is_refused_and_nothing_is_written(chest, outlines, facts, says, tmp_path):
    with pytest.raises(InputError, match=says):
        measure_nodules(Scan(chest), mask=outlines, facts=facts, out=tmp_path / "out", predictions=False)
    assert not (tmp_path / "out").exists()


def test_a_real_nodule_gets_its_lobe_and_the_reader_can_correct_it(data):
    folder = data / "series" / "LIDC-IDRI-0001"
    facts = SCREENED | {name: PATIENT[name] for name in ("age", "sex", "previous_cancer", *NOES[1:3], "benign_pattern")}
    options = {"mask": min((folder / "SEG").iterdir()), "predictions": False, "pleura": False}
    (proposed,) = measure_nodules(scan := read_ct(folder / "CT"), facts=facts, **options)
    (corrected,) = measure_nodules(scan, facts=facts | {"lobe": "LUL"}, **options)
    assert [(one["lobe"], one.set_by_reader) for one in (proposed, corrected)] == [("LLL", []), ("LUL", ["lobe"])]
    odds = [one["brock_probability"] / (1 - one["brock_probability"]) for one in (proposed, corrected)]
    assert np.log(odds[1] / odds[0]) == pytest.approx(0.6581)


def test_the_manual_lists_every_fact_rule_and_change():
    docs = Path(__file__).parents[2] / "docs" / "reference"
    manual = "".join((docs / page).read_text(encoding="utf-8") for page in ("rules.md", "measurements.md"))
    assert [name for name in (*FACTS, *RULES, *CHANGE_MEASUREMENTS) if f"`{name}`" not in manual] == []
