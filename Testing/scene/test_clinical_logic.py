import json

import numpy as np
import pytest

from lungworkup import InputError
from lungworkup.follow_up.compare import UNLIKE_OUTLINES
from lungworkup.images.files import write_volume
from LungWorkupLib.pleura_store import PleuraStore
from LungWorkupLib.scene import fact_store
from LungWorkupLib.scene.scene_scan import voxels_of
from LungWorkupLib.scene.segments import LABELMAP
from NoduleRiskLib.clinical_logic import ClinicalLogic
from Testing.follow_up.two_scans import DAYS, POINTS, two_chests


def test_facts_and_pairs_follow_the_scene(worker, load, tmp_path):
    def click(volume, name):
        x, y, z = POINTS[name]
        return logic.outline_at(volume, [-x, -y, z]).segment_id

    def fates(assessed):
        return [change["change"] for _, change in assessed.changes]

    for name, ct in zip(("prior", "current"), two_chests(), strict=True):
        write_volume(ct, tmp_path / f"{name}.nrrd")
    logic, prior, current = ClinicalLogic(worker), load(tmp_path / "prior.nrrd"), load(tmp_path / "current.nrrd")
    store, grown = PleuraStore(current), click(current, "grown")
    digest = store.pleura_digest(grown)
    for name, value in {"indication": "repeat-screening", "benign_pattern": "no"}.items():
        store.set_fact(name, value)
    assert store.pleura_digest(grown) == digest
    assert logic.assess(current).nodules[grown].answers["lung_rads"].needs == ["prior"]
    with pytest.raises(InputError, match="interval"):
        logic.compare(current, prior)
    assert store.follow_up.prior is None
    assert logic.compare(current, prior, DAYS).nodules[grown].values["lung_rads"] == "4B"

    new = click(current, "new")
    assert fates(logic.assess(current)) == ["grown", "not compared"]
    store.follow_up.set_pair(None, grown)
    assert fates(logic.assess(current)) == ["new", "not compared", "not compared"]
    store.follow_up.set_pair(*store.follow_up.prior.ids, grown)
    assert fates(logic.compare(current, prior, DAYS)) == ["grown", "new"]
    store.follow_up.prior.remove(*store.follow_up.prior.ids)
    assert fates(logic.assess(current)) == ["not compared", "new"]
    current.GetScene().RemoveNode(prior)
    assert logic.assess(current).changes == []

    store.set_fact("indication", None)
    assert store.facts(new) == {}
    store.segmentation.SetAttribute(fact_store.ATTRIBUTE, json.dumps({"format": 99}))
    with pytest.raises(InputError, match="later version"):
        store.facts()


def test_a_comparison_takes_in_a_click_ahead_of_it_and_warns_of_unlike_outlines(worker, load, tmp_path):
    for name, ct in zip(("prior", "current"), two_chests(), strict=True):
        write_volume(ct, tmp_path / f"{name}.nrrd")
    logic, prior, current = ClinicalLogic(worker), load(tmp_path / "prior.nrrd"), load(tmp_path / "current.nrrd")
    follow_up = PleuraStore(current).follow_up

    def start_click(name):
        x, y, z = POINTS[name]
        return logic.start_outline_at(current, [-x, -y, z])

    start_click("grown")
    start_click("stable")
    worker.wait(logic.start_compare(current, prior, DAYS))
    assert [change["change"] for _, change in logic.assess(current).changes] == ["grown", "stable"]
    assert follow_up.cautions == []

    earlier = follow_up.prior
    labelmap = earlier.segment(earlier.ids[0]).GetRepresentation(LABELMAP)
    voxels_of(labelmap)[np.flatnonzero(voxels_of(labelmap).any(axis=(1, 2)))[0]] = 0
    labelmap.Modified()
    logic.export(current, tmp_path / "out")
    table = (tmp_path / "out" / "nodules.csv").read_text(encoding="utf-8-sig")
    assert "not compared" not in table
    logic.compare(current, prior, DAYS)
    assert follow_up.cautions == [UNLIKE_OUTLINES]
