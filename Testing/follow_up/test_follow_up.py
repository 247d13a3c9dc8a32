import csv
from types import SimpleNamespace

import numpy as np
import pytest

from benchmarks.follow_up import errors_mm, later_case
from benchmarks.lidc import rated_nodules
from lungworkup import InputError, NoNoduleError, read_ct
from lungworkup.cli import main
from lungworkup.follow_up.compare import compare_scans, days_between
from lungworkup.follow_up.counterpart import radius_mm
from lungworkup.follow_up.pairing import JOINED, SEVERAL, link_nodules, paired
from lungworkup.follow_up.registration import register
from lungworkup.images.files import write_volume
from lungworkup.images.masks import Segment, crop_to_bbox
from lungworkup.images.phantom import Ellipsoid, scanned, vessel
from lungworkup.images.scan import Scan
from lungworkup.nodule.change import change_since
from lungworkup.schema.annotations import check_annotations
from Testing.builders import reordered, write_dicom
from Testing.follow_up.two_scans import DAYS, GROWN, NEW, POINTS, SHIFT, STABLE, VANISHED, two_chests


@pytest.fixture(scope="module")
def scans():
    return tuple(map(Scan, two_chests()))


@pytest.fixture(scope="module")
def real(data):
    points = [nodule.point for nodule in rated_nodules("test") if nodule.patient == "LIDC-IDRI-0003"]
    return later_case(read_ct(data / "series" / "LIDC-IDRI-0003" / "ct.nii.gz"), np.array(points), seed=1)


def ball(ct, centre, mm):
    return Ellipsoid(centre, [mm] * 3).mask(ct)


def finds_nothing(*_):
    raise NoNoduleError


@pytest.fixture(scope="module")
def compared(real):
    return real.compared()


def test_a_real_scan_that_was_moved_deformed_and_given_two_grown_nodules_that_touch(real, compared):
    assert sorted(fate for _, fate in real.truth) == ["grown", "grown", "new", "stable", "vanished"]
    assert real.wrong_pairs(compared) == []
    assert compared.cautions == []


@pytest.mark.xfail(reason="only the later outline of the solid nodule takes in the ground glass around it")
def test_the_doubling_time_of_a_solid_nodule_that_touches_ground_glass(real, compared):
    (solid,) = (pair for pair in compared.pairs if pair["change"] == "grown" and pair.prior["type"] == "solid")
    assert abs(real.doubling_error(solid)) < 0.15


def test_half_a_chest_stored_along_other_axes_is_registered_to_two_millimetres(real):
    upper = real.current.hu.crop(np.s_[len(real.current.hu.array) // 2 : 999, 0:999, 0:999])
    registration = register(real.prior, Scan(reordered(upper, np.random.default_rng(0))))
    errors = np.linalg.norm(
        registration.to_current(registration.patches) - real.motion.forth(registration.patches), axis=1
    )
    assert np.percentile(errors, 95) < 2
    assert np.median(errors_mm(real, registration.to_current)) < 5


def test_another_patient_is_refused(real, data):
    with pytest.raises(InputError, match="different patients"):
        register(real.prior, read_ct(data / "series" / "LIDC-IDRI-0001" / "CT"))


def test_the_command_reports_each_fate_and_growth_reaches_the_rules(scans, tmp_path, capsys):
    for name, scan in zip(("prior", "current"), scans, strict=True):
        write_volume(scan.hu, tmp_path / f"{name}.nrrd")
    clicks = [word for name in ("grown", "stable", "new") for word in ("--at", ",".join(map(str, POINTS[name])))]
    facts = ["--fact", "indication=repeat-screening", "--fact", "age=60", "--fact", "benign_pattern=no"]
    files, out = [str(tmp_path / "prior.nrrd"), str(tmp_path / "current.nrrd")], tmp_path / "out"
    options = ["--prior-at", ",".join(map(str, VANISHED)), "--days", str(DAYS), "--no-predictions", "--out", str(out)]
    assert main(["follow-up", *files, *clicks, *facts, *options]) == 0
    pairs, nodules = (
        list(csv.DictReader((out / name).read_text(encoding="utf-8").splitlines()))
        for name in ("follow-up.csv", "nodules.csv")
    )
    assert [row["change"] for row in pairs] == ["grown", "stable", "new", "vanished"]
    assert float(pairs[0]["volume_doubling_days"]) == pytest.approx(DAYS, rel=0.15)
    assert [row["volume_doubling_days"] for row in pairs[1:]] == ["", "", ""]
    assert [float(pairs[3][f"{axis}_mm"]) for axis in "xyz"] == pytest.approx(VANISHED + SHIFT, abs=1.5)
    assert [(row["lung_rads"], row["bts_growth"]) for row in nodules] == [
        ("4B", "work-up"),
        ("3", "no growth"),
        ("4A", ""),
    ]
    assert "is no longer seen" in (out / "report.html").read_text(encoding="utf-8")
    assert "vanished" in capsys.readouterr().out
    with pytest.raises(InputError, match="overwrite the input"):
        compare_scans(*scans, days=DAYS, prior_mask=out / "prior.seg.nrrd", out=out)


def test_a_nodule_that_is_only_not_outlined_or_not_scanned_is_never_new_or_vanished(scans):
    prior, current = scans[0], Scan(scans[1].hu.crop(np.s_[36:999, 0:999, 0:999]))
    registration = SimpleNamespace(
        to_current=lambda p: p + SHIFT, to_prior=lambda p: p - SHIFT, is_sure_at=lambda _: True
    )

    outlines = [ball(prior.hu, VANISHED, 8), ball(prior.hu, GROWN, 10)], [ball(current.hu, NEW + SHIFT, 7)]
    links = link_nodules((prior, current), outlines, registration, finds_nothing)
    assert [link.why_not_compared for link in links] == [
        "",
        "its place lies outside the other scan",
        "the other scan shows something at its place that could not be outlined",
    ]


def test_with_no_nodule_given_both_scans_are_searched(scans):
    found = compare_scans(*scans, days=DAYS, predictions=False)
    nearest = [
        min(found.pairs, key=lambda pair: np.linalg.norm(pair.link.prior_point - at))
        for at in (GROWN, STABLE, NEW, VANISHED)
    ]
    assert [pair["change"] for pair in nearest] == ["grown", "stable", "new", "vanished"]
    assert {pair["change"] for pair in found.pairs if pair not in nearest} <= {"stable"}


def test_a_given_outline_beside_an_automatic_one_gets_a_caution(scans):
    found = compare_scans(
        *scans, days=DAYS, prior_mask=[Segment("A", ball(scans[0].hu, STABLE, 12))], predictions=False
    )
    assert [(pair.name, pair["change"]) for pair in found.pairs] == [("A", "stable")]
    assert any("automatic" in caution for caution in found.cautions)


def test_a_mass_does_not_claim_its_neighbour_and_a_vessel_is_no_counterpart():
    def outliner(_, point):
        return min(earlier, key=lambda shape: np.linalg.norm(point - np.asarray(shape.centre))).mask(prior.hu)

    earlier = [Ellipsoid((0, 0, 0), [20] * 3), Ellipsoid((0, 0, -17), [6] * 3), Ellipsoid((0, 25, 20), [2.5] * 3)]
    later, tube = (
        [Ellipsoid((0, 0, 0), [28] * 3), Ellipsoid((0, 25, 20), [9] * 3)],
        vessel((-30, 25, 20), (30, 25, 20), 2.5),
    )
    prior, current = (Scan(scanned([*shapes, tube], size_mm=70, spacing=1.0)) for shapes in (earlier, later))
    unmoved = SimpleNamespace(to_current=lambda p: p, to_prior=lambda p: p, is_sure_at=lambda _: True)
    outlines = [earlier[1].mask(prior.hu)], [shape.mask(current.hu) for shape in later]
    links = link_nodules(
        (prior, current), outlines, unmoved, lambda scan, at: outliner(scan, at) if scan is prior else finds_nothing()
    )
    assert [(link.prior, link.current, link.why_not_compared) for link in links] == [
        (1, 0, ""),
        (None, 1, ""),
        (0, None, ""),
    ]


@pytest.mark.parametrize(
    ("later_mm", "fixed", "reasons"),
    [((15, 12), [], ["", ""]), ((15, 12), [0], ["", "joined"]), ((12, 10), [0], ["several", "joined", "joined"])],
    ids=["parted", "grown even as one", "no false growth"],
)
def test_two_nodules_that_have_come_to_touch(later_mm, fixed, reasons):
    def both(sizes):
        return [Ellipsoid((x, 0, 0), mm) for x, mm in zip((-5.5, 5.5), sizes, strict=True)]

    prior, current = (Scan(scanned(both(sizes), size_mm=48, spacing=0.8)) for sizes in ((11.5, 9.5), later_mm))
    whole = crop_to_bbox(current.hu.with_array(current.hu.array > -410))
    outlines = [shape.mask(prior.hu) for shape in both((11.5, 9.5))], [whole]
    unmoved = SimpleNamespace(to_current=lambda p: p, to_prior=lambda p: p, is_sure_at=lambda _: True)
    links = link_nodules((prior, current), outlines, unmoved, lambda *_: whole, fixed)
    assert [link.why_not_compared for link in links] == [
        {"joined": JOINED, "several": SEVERAL}.get(n, n) for n in reasons
    ]
    if not fixed:
        assert [2 * radius_mm(outlines[1][link.current]) for link in links] == pytest.approx(later_mm, abs=0.6)


@pytest.mark.parametrize("seed", range(5))
def test_close_neighbours_are_paired_whatever_their_order(seed):
    rng, ct = np.random.default_rng(seed), scanned([], size_mm=80, spacing=1.0)
    places = 9.0 * (rng.permutation(np.argwhere(np.ones((4, 4, 4))))[:20] - 1.5)
    order = rng.permutation(20)
    later = [ball(ct, places[index] + rng.uniform(-1.5, 1.5, 3), rng.uniform(4, 8)) for index in order]
    assert paired([ball(ct, place, 5) for place in places], later, lambda p: p) == dict(
        zip(order, range(20), strict=True)
    )


def values(mm=10.0, mm3=500.0, mg=500.0, kind="solid", solid=None, slices=1.0, **more):
    sizes = {
        "mean_diameter_mm": mm,
        "volume_mm3": mm3,
        "mass_mg": mg,
        "solid_long_axis_mm": mm if solid is None else solid,
        "solid_mean_diameter_mm": mm if solid is None else solid,
    }
    return sizes | {"type": kind, "slice_thickness_mm": slices, "kernel": None, "contrast": None} | more


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        (values(), values(11.9, 620), "stable"),
        (values(), values(10.7, 625), "grown"),
        (values(), values(12), "grown"),
        (values(), values(9.3, 400), "shrunk"),
        (values(), values(mg=700), "stable"),
        (values(5, 60, slices=2.5), values(5.5, 80, slices=2.5), "stable"),
        (values(kind="ground-glass", solid=0), values(mg=700, kind="ground-glass", solid=0), "grown"),
        (values(kind="part-solid", solid=3), values(9, 390, kind="part-solid", solid=5), "grown"),
        (values(kind="part-solid", solid=7), values(), "stable"),
    ],
)
def test_changes_within_measurement_error_are_stable(before, after, verdict):
    change = change_since({"days": 90, "values": before, "why_not_compared": ""}, after)
    assert change["change"] == verdict
    assert (change["volume_doubling_days"] is None) == (change.verdicts["volume_mm3"] != "grown")
    assert change.missing.keys() == {name for name, value in change.values.items() if value is None}


def test_scans_that_were_taken_differently_get_cautions():
    before, after = values(slices=5, kernel="B30f", contrast="no"), values(kernel="B70f", contrast="yes")
    assert len(change_since({"days": 90, "values": before, "why_not_compared": ""}, after).cautions) == 3


def test_the_interval_comes_from_the_dicom_dates_or_is_asked_for(tmp_path):
    ct = scanned([], size_mm=8, spacing=2.0)
    first, second, undated = (
        read_ct(write_dicom(ct, tmp_path / f"on{date}", StudyDate=date)) for date in ("20231201", "20240301", "")
    )
    assert (days_between(first, second, None), days_between(first, first, 30)) == (91, 30)
    refused = {"swap": (second, first, None), "same date": (first, first, None), "over 0": (first, second, -5)}
    for says, arguments in (refused | {"`days`": (undated, Scan(ct), None)}).items():
        with pytest.raises(InputError, match=says):
            days_between(*arguments)


@pytest.mark.parametrize("prior", [None, {}, {"days": 9, "values": {"type": "solid"}, "why_not_compared": ""}])
def test_a_damaged_record_of_the_prior_scan_is_refused(prior):
    with pytest.raises(InputError, match="damaged"):
        check_annotations({"prior": prior})
