from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from benchmarks.bone_phantom import spine
from lungworkup.bone.synthesis.host import Host
from lungworkup.bone.synthesis.scans import (
    DESTRUCTIVE,
    FADING,
    SMALL,
    TYPICAL,
    WHOLE_BODY,
    add_lesions,
    add_mimics,
    vary_marrow,
)
from lungworkup.images.masks import resample_mask
from lungworkup.images.regrid import regridded
from lungworkup.images.volume import Volume, axial_affine


@pytest.fixture(scope="module")
def host():
    return Host(*spine())


def with_lesions(host, seed):
    ct = host.ct.with_array(host.ct.array.copy())
    return ct, add_lesions(host, ct, [TYPICAL, SMALL] * 2, np.random.default_rng(seed))


@pytest.mark.parametrize("seed", range(6))
def test_lesions_lie_apart_in_bone_and_change_only_their_place(host, seed):
    ct, lesions = with_lesions(host, seed)
    masks, change = [resample_mask(lesion.mask, ct) for lesion in lesions], ct.array - host.ct.array
    assert len(lesions) >= 3
    assert np.sum(masks, axis=0).max() == 1
    for lesion, mask in zip(lesions, masks, strict=True):
        assert (spine()[1].array[mask] == 1).any()
        assert np.abs(change[mask]).mean() > 50
        assert lesion.form.kind != "blastic" or change[mask].mean() > 50
    far = ndimage.distance_transform_edt(~np.any(masks, axis=0), ct.spacing) > 10
    assert np.percentile(np.abs(change[far]), 99) <= 3


@pytest.mark.parametrize(
    ("group", "form"),
    [(group, form) for group in (DESTRUCTIVE, WHOLE_BODY, replace(SMALL, forms=FADING)) for form in group.forms],
)
def test_each_form_changes_the_bone_as_its_kind_does(host, group, form):
    ct = host.ct.with_array(host.ct.array.copy())
    (lesion,) = add_lesions(host, ct, [replace(group, forms=(form,))], np.random.default_rng(0))
    change = (ct.array - host.ct.array)[resample_mask(lesion.mask, ct)]
    assert {"lytic": change.mean() < -40, "blastic": change.mean() > 60, "mixed": change.std() > 80}[form.kind]
    assert group is DESTRUCTIVE or lesion.mask.size_mm[0] <= 30


def test_a_lytic_lesion_is_filled_with_the_tissue_that_it_is_given():
    host, means = Host(*spine(), [np.full((5, 5, 5), -60, np.float32)]), []
    for seed in range(4):
        ct = host.ct.with_array(host.ct.array.copy())
        (lesion,) = add_lesions(
            host, ct, [replace(DESTRUCTIVE, forms=DESTRUCTIVE.forms[1:])], np.random.default_rng(seed)
        )
        means.append(np.median(ct.array[resample_mask(lesion.mask, ct)]))
    assert min(means) < -20


def test_a_seed_gives_the_same_scan_and_another_a_different_one(host):
    first, again, other = (with_lesions(host, seed)[0].array for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_marrow_varies_only_in_bone_and_mimics_change_the_scan(host):
    ct, rng = host.ct.with_array(host.ct.array.copy()), np.random.default_rng(0)
    vary_marrow(host, ct, rng)
    assert set(spine()[1].array[ct.array != host.ct.array]) == {1}
    before = ct.array.copy()
    add_mimics(host, ct, 20, rng)
    assert (ct.array - before).max() > 300


@pytest.mark.parametrize("seed", range(5))
def test_regridding_keeps_a_ramp_where_it_is(seed):
    rng = np.random.default_rng(seed)
    grid, slope = (
        Volume(np.empty((20, 31, 26)), axial_affine(rng.uniform(0.6, 2.5, 3), rng.normal(0, 99, 3))),
        rng.random(3),
    )

    def ramp(on):
        return on.to_physical(np.moveaxis(np.indices(on.shape), 0, -1)) @ slope

    result = regridded(grid.with_array(ramp(grid)), step := rng.uniform(1, 3))
    assert result.spacing == pytest.approx([step] * 3)
    assert result.array[2:-2, 2:-2, 2:-2] == pytest.approx(ramp(result)[2:-2, 2:-2, 2:-2], abs=1e-3)
