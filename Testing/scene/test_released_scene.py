"""A scene that release 0.2.0 saved opens whole.

It has three generated scans. "current" has two nodules, with all that a reader can say of one, a rejected and a pending
candidate, and a comparison with "prior". "spine" has an accepted, a rejected and an unreviewed bone lesion.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest

from BoneMetSegLib.logic import BoneMetSegLogic
from LungWorkupLib.risk_store import RiskStore
from LungWorkupLib.scene.candidate_store import CandidateStore
from LungWorkupLib.scene.radiomics_options import RadiomicsOptions, stored_options
from LungWorkupLib.scene.segments import unpacked
from NoduleRiskLib.clinical_logic import ClinicalLogic
from NoduleRiskLib.search_logic import SearchLogic
from PleuraFindingsLib.logic import PleuraFindingsLogic


@pytest.fixture
def opened(scene, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("released-scene.zip"), tmp_path)
    scene.SetURL(str(tmp_path / "scene.mrml"))
    assert scene.Connect()
    return scene.GetFirstNodeByName


def test_nodules_keep_their_outlines_names_and_all_that_the_reader_said(opened, worker):
    store = RiskStore(volume := opened("current"))
    tumour, second = PleuraFindingsLogic(worker).nodules(volume)
    assert [(nodule.name, nodule["type"]) for nodule in (tumour, second)] == [
        ("Tumour é|肺", "solid"),
        ("Nodule 2", "part-solid"),
    ]
    assert [np.count_nonzero(unpacked(store.outline(segment_id))) for segment_id in store.ids] == [973, 1852]
    assert (tumour["volume_mm3"], tumour["solid_threshold_hu"]) == (pytest.approx(973, rel=0.05), -250)
    assert (tumour["presumed_cancer"], store.annotations(tumour.segment_id)["signs"]) == (
        "yes",
        {"jellyfish_sign": "no"},
    )
    assert store.facts(tumour.segment_id) == {"indication": "incidental", "age": 66, "sex": "female", "lobe": "RUL"}
    signs = ClinicalLogic(worker).risk(volume, tumour.segment_id).signs
    assert (signs["spiculation"], list(signs.set_by_reader)) == ("yes", ["spiculation"])
    assert (store.selected, stored_options(store)) == (
        second.segment_id,
        RadiomicsOptions(None, ("nodule", "shell"), 3),
    )


def test_the_comparison_keeps_its_pairs(opened, worker):
    changes = ClinicalLogic(worker).assess(opened("current")).changes
    assert [change["change"] for _, change in changes] == ["grown", "stable"]
    assert RiskStore(opened("current")).follow_up.days == 120


def test_candidates_stay_pending_or_rejected_also_after_a_new_search(opened, logic):
    search, store = SearchLogic(logic), CandidateStore(volume := opened("current"))
    found = [(candidate.findings["volume_mm3"], candidate.is_rejected) for candidate in store.candidates]
    assert found == [(304, True), (424, False)]
    (pending,) = search.pending(volume)
    (again,) = search.find(volume)
    assert again.findings.is_same_nodule(pending.findings)
    assert [candidate.is_rejected for candidate in store.candidates].count(True) == 1


def test_bone_lesions_keep_their_reviews(opened, worker):
    lesions = BoneMetSegLogic(worker).lesions(opened("spine"))
    assert [lesion["status"] for lesion in lesions] == ["accepted", "rejected", "candidate"]
    assert [lesion["volume_mm3"] for lesion in lesions] == pytest.approx([1783.6, 1081.9, 1509.2], abs=0.1)
    assert lesions[0]["site"] == "rib"
