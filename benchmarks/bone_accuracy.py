"""The bundled bone model on real lesions, on untouched scans, and on synthetic lesions in patients it never saw.

python -m benchmarks.bone_accuracy CORPUS {real,untouched,persisting,synthetic,clicks} [--model FILE]
"""

import argparse
import csv
import json
from collections import defaultdict
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import signal

from benchmarks.bone_hosts import (
    TEST,
    TEST_PELVIS,
    UNTOUCHED_TEST,
    VALIDATION,
    patient_of,
    skeleton_for,
    tumour_tissues,
)
from benchmarks.lidc import DATA
from lungworkup.anatomy.skeleton import skeleton_of
from lungworkup.bone.candidates import find_candidates
from lungworkup.bone.measure import Lesion, lesion_type
from lungworkup.bone.network.inference import BUNDLED, load_bone_model
from lungworkup.bone.prompted import outline_at
from lungworkup.bone.scoring import scored
from lungworkup.bone.search import find_bone_lesions
from lungworkup.bone.sites import automatic_site, bone_probability, bones_of
from lungworkup.bone.synthesis.host import Host
from lungworkup.bone.synthesis.scans import DESTRUCTIVE, FAINT, SMALL, TYPICAL, WHOLE_BODY, add_lesions
from lungworkup.images.read import read_ct
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Array
from lungworkup.schema.bone import place_of

PER_SCAN = [WHOLE_BODY] * 3 + [DESTRUCTIVE] * 7 + [TYPICAL] * 24 + [SMALL] * 12 + [FAINT] * 6
# Two candidates are the same if their centres lie this near once the skeletons are aligned.
SAME_PLACE_MM = 15
Figures = dict[str, Any]


def synthetic(corpus: Path, model: Path) -> Figures:
    """A lesion is touched by any overlap, and found at an IoU over 0.5. The faint ones are listed only on their own."""
    outcomes = defaultdict(list)
    for seed, path in enumerate(TEST):
        scan = read_ct(corpus / path)
        host = Host(scan.hu, skeleton_for(corpus, path, scan), tumour_tissues())
        ct = scan.hu.with_array(scan.hu.array.copy())
        lesions = add_lesions(host, ct, PER_SCAN, np.random.default_rng(seed))
        candidates = find_candidates(changed := Scan(ct), load_bone_model(model))
        matches = scored(candidates, [lesion.mask for lesion in lesions]).matches
        for number, lesion in enumerate(lesions):
            own = [pair for pair in zip(matches, candidates, strict=True) if pair[0].lesion == number]
            outcome: Figures = {"touched": bool(own), "found": False}
            for match, candidate in (pair for pair in own if pair[0].is_hit):
                site, kind = automatic_site(changed, candidate.mask), lesion_type(ct, candidate.mask)
                outcome |= {"found": True, "dice": match.dice}
                outcome |= {"type_right": kind == lesion.form.kind, "site_right": site == lesion.site}
            also = [] if lesion.group == FAINT else ["all", lesion.form.kind, lesion.site]
            for name in (lesion.group.name, *also):
                outcomes[name].append(outcome)
    return {name: _means(own) for name, own in sorted(outcomes.items())}


def _means(outcomes: list[Figures]) -> Figures:
    """Dice, site and type are of the lesions that were found."""
    names = dict.fromkeys(name for outcome in outcomes for name in outcome)
    means = {name: round(fmean(each[name] for each in outcomes if name in each), 3) for name in names}
    return {"lesions": len(outcomes), **means}


def untouched(corpus: Path, model: Path) -> Figures:
    found = {
        patient_of(path): _listed(find_bone_lesions(corpus / path, model=model).lesions) for path in UNTOUCHED_TEST
    }
    return {"candidates_a_scan": fmean(map(len, found.values())), **found}


def _listed(lesions: list[Lesion]) -> list[str]:
    return [f"{place_of(each.values)}, {each['type']}, {each['score']:.2f}" for each in lesions]


def persisting(corpus: Path, model: Path) -> Figures:
    """The candidates of one patient on two days, and how many of the first day's are there on the second."""
    scans = [read_ct(corpus / path) for path in TEST_PELVIS]
    first, second = (find_bone_lesions(scan, model=model).lesions for scan in scans)
    moved = np.reshape([each.centre for each in first], (-1, 1, 3)) + _shift(*scans)
    near = np.linalg.norm(moved - np.reshape([each.centre for each in second], (-1, 3)), axis=2) < SAME_PLACE_MM
    return {"day_3": _listed(first), "day_64": _listed(second), "persisting": int(near.any(axis=1).sum())}


def _shift(first: Scan, second: Scan) -> Array:
    """The translation that lays the first skeleton best on the second."""
    before, after = (bones_of(scan).array.astype(np.float32) for scan in (first, second))
    overlaps = signal.correlate(after, before, method="fft")
    lag = np.unravel_index(overlaps.argmax(), overlaps.shape) - (np.array(before.shape) - 1)
    return skeleton_of(second).hu.to_physical(lag) - skeleton_of(first).hu.to_physical([0, 0, 0])


def real_patches() -> dict[Path, Array]:
    """Each patch's boxes, a row of centre and size for each lesion."""
    boxes = defaultdict(list)
    with (DATA / "bone" / "lesions.csv").open(newline="") as file:
        for image, *numbers in list(csv.reader(file))[1:]:
            boxes[DATA / "bone" / image].append(numbers)
    return {image: np.array(own, float) for image, own in boxes.items()}


def in_boxes(centres: ArrayLike, boxes: Array) -> Array:
    """A row for each centre, and a column for each box."""
    return (np.abs(np.reshape(centres, (-1, 1, 3)) - boxes[:, :3]) <= boxes[:, 3:] / 2).all(axis=2)


def real(_corpus: Path, model: Path) -> Figures:
    """A lesion is held if a candidate's centre is in its box, and a candidate in no box is false."""
    held: list[bool] = []
    false = 0
    for image, boxes in real_patches().items():
        inside = in_boxes([each.centre for each in find_bone_lesions(image, model=model).lesions], boxes)
        held += [bool(column.any()) for column in inside.T]
        false += int((~inside.any(axis=1)).sum())
    return {"real_lesions": len(held), "held": sum(held), "false_candidates": false, "each": held}


def clicks(corpus: Path, model: Path) -> Figures:
    """How often the model sees a lesion under a click: in a real one, and anywhere in a validation chest's bones."""
    network, rng = load_bone_model(model), np.random.default_rng(0)
    seen: dict[str, list[bool]] = {"real": [], "anywhere": []}
    for image, boxes in real_patches().items():
        seen["real"] += [outline_at(read_ct(image), box[:3], network)[1] for box in boxes]
    for path in VALIDATION[:3]:
        bones = bone_probability(scan := read_ct(corpus / path))
        points = bones.to_physical(rng.choice(np.argwhere(bones.array[1:-1] > 0.9), 20) + np.array([1, 0, 0]))
        seen["anywhere"] += [outline_at(scan, point, network)[1] for point in points]
    return {name: f"{sum(own)} of {len(own)}" for name, own in seen.items()}


def main() -> None:
    parts = {part.__name__: part for part in (real, untouched, persisting, synthetic, clicks)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("part", choices=list(parts))
    parser.add_argument("--model", type=Path, default=BUNDLED)
    options = parser.parse_args()
    print(json.dumps(parts[options.part](options.corpus, options.model), indent=1))


if __name__ == "__main__":
    main()
