import csv

import numpy as np
import pytest

from lungworkup import InputError
from lungworkup.batch.run import run_batch
from lungworkup.images.files import write_volume
from lungworkup.images.volume import Volume
from LungWorkupLib.pleura_store import PleuraStore
from LungWorkupLib.scene.scene_scan import voxels_of
from NoduleRiskLib.batch_review import BatchReview


def lines_of(out):
    with (out / "nodules.csv").open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_cases_are_opened_corrected_and_saved_and_leave_nothing_behind(scene, worker, tented, tented_files, tmp_path):
    ct, mask = tented_files
    # Stored on other axes, as a coronal series is.
    write_volume(Volume(tented[0].array.transpose(1, 2, 0), tented[0].affine[:, [1, 2, 0, 3]]), tmp_path / "b.nrrd")
    (tmp_path / "cohort.csv").write_text(f"case,ct,mask\na,{ct},{mask}\nb,b.nrrd,{mask}")
    run_batch(tmp_path / "cohort.csv", out=(out := tmp_path / "out"), predictions=False, solid_threshold_hu=-350)
    before, review = lines_of(out), BatchReview(worker, scene)

    volume = review.open(out, "b")
    node_count = scene.GetNumberOfNodes()
    assert not review.has_changes(volume)
    review.save(volume)
    accepted = lines_of(out)[1]
    assert accepted["review_status"] == "reviewed"
    for column in ("volume_mm3", "x_mm", "y_mm", "z_mm", "pif", "solid_threshold_hu"):
        assert float(accepted[column]) == pytest.approx(float(before[1][column]), abs=1e-6)

    store = PleuraStore(volume := review.open(out, "a"))
    store.set_sign(store.ids[0], "bridge_tag_sign", "yes")
    assert review.has_changes(volume)
    review.save(volume)
    assert not review.has_changes(volume)
    assert [lines_of(out)[0][column] for column in ("bridge_tag_sign", "set_by_reader")] == ["yes", "bridge_tag_sign"]

    store = PleuraStore(volume := review.open(out, "a"))
    assert store.annotations(store.ids[0])["signs"] == {"bridge_tag_sign": "yes"}
    assert scene.GetNumberOfNodes() == node_count
    store.solid_threshold_hu = -200
    assert review.has_changes(volume)
    review.save(volume)
    assert float(lines_of(out)[0]["solid_threshold_hu"]) == -200
    volume = review.open(out, "a")
    assert PleuraStore(volume).solid_threshold_hu == -200
    worker.wait(review.start_discard(volume))
    assert lines_of(out)[0] == before[0]

    voxels_of(volume.GetImageData())[...] -= np.int16(20)
    volume.GetImageData().Modified()
    with pytest.raises(InputError, match="has changed"):
        review.save(volume)
