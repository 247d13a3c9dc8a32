import json

import pytest

from lungworkup import InputError
from lungworkup.images.files import write_volume
from LungWorkupLib.pleura_store import PleuraStore
from LungWorkupLib.scene import fact_store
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
    with pytest.raises(InputError, match="days between"):
        logic.compare(current, prior)
    assert store.prior is None
    assert logic.compare(current, prior, DAYS).nodules[grown].values["lung_rads"] == "4B"

    new = click(current, "new")
    assert fates(logic.assess(current)) == ["grown", "not compared"]
    store.set_pair(None, grown)
    assert fates(logic.assess(current)) == ["new", "not compared", "not compared"]
    store.set_pair(*store.prior.ids, grown)
    assert fates(logic.compare(current, prior, DAYS)) == ["grown", "new"]
    store.prior.remove(*store.prior.ids)
    assert fates(logic.assess(current)) == ["not compared", "new"]
    current.GetScene().RemoveNode(prior)
    assert logic.assess(current).changes == []

    store.set_fact("indication", None)
    assert store.facts(new) == {}
    store.segmentation.SetAttribute(fact_store.ATTRIBUTE, json.dumps({"format": 2}))
    with pytest.raises(InputError, match="later version"):
        store.facts()
