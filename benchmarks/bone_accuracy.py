"""The bundled bone model on synthetic lesions in held-out patients, on their untouched scans, and on real lesions.

    python -m benchmarks.bone_accuracy CORPUS {validation,test,real}

`validation` gives the threshold: the lowest that leaves two candidates in the untouched validation scan.
"""

import argparse
import csv
import json
from collections import defaultdict
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from benchmarks.bone_skeletons import labelled_skeleton
from benchmarks.bone_starter import VALIDATION
from benchmarks.lidc import DATA
from lungworkup.bone.candidates import find_candidates
from lungworkup.bone.measure import lesion_type
from lungworkup.bone.network.inference import BoneModel, load_bone_model
from lungworkup.bone.scoring import scored
from lungworkup.bone.search import find_bone_lesions
from lungworkup.bone.sites import automatic_site
from lungworkup.bone.synthesis.host import Host
from lungworkup.bone.synthesis.scans import FAINT, SMALL, TYPICAL, add_lesions
from lungworkup.images.read import read_ct
from lungworkup.images.scan import Scan
from lungworkup.schema.bone import UNKNOWN

TEST = tuple(f"LIDC-IDRI-{number}" for number in ("0001", "0003", "0009", "0314"))
GROUPS = {TYPICAL: "typical", SMALL: "small", FAINT: "faint"}
PER_SCAN = [TYPICAL] * 24 + [SMALL] * 12 + [FAINT] * 8
SEEDS = (0, 1)
Figures = dict[str, Any]


def synthetic(corpus: Path, patients: tuple[str, ...], model: BoneModel, *, choose_threshold: bool) -> Figures:
    untouched, outcomes, threshold = {}, defaultdict(list), model.threshold
    for patient in patients:
        scan = read_ct(corpus / "series" / patient / "CT")
        if choose_threshold:
            threshold = round(fmean(each.score for each in find_candidates(scan, model, 0.3)[1:3]), 2)
        untouched[patient] = len(find_candidates(scan, model, threshold))
        host = Host(scan.hu, labelled_skeleton(scan.hu, patient))
        for seed in SEEDS:
            ct = scan.hu.with_array(scan.hu.array.copy())
            lesions = add_lesions(host, ct, PER_SCAN, np.random.default_rng([seed, int(patient[-4:])]))
            candidates = find_candidates(changed := Scan(ct), model, threshold)
            matches = scored(candidates, [lesion.mask for lesion in lesions]).matches
            for number, lesion in enumerate(lesions):
                own = [pair for pair in zip(matches, candidates, strict=True) if pair[0].lesion == number]
                outcome: Figures = {"touched": bool(own), "found": False}
                for match, candidate in (pair for pair in own if pair[0].is_hit):
                    site, kind = automatic_site(changed, candidate.mask), lesion_type(ct, candidate.mask)
                    outcome |= {"found": True, "dice": match.dice, "type_right": kind == lesion.kind}
                    outcome |= {"site_right": site == lesion.site, "site_unknown": site == UNKNOWN}
                also = [] if lesion.group == FAINT else ["typical and small", lesion.kind]
                for name in (GROUPS[lesion.group], *also):
                    outcomes[name].append(outcome)
    return {
        "threshold": threshold,
        "candidates_in_untouched_scans": untouched,
        "synthetic_lesions": {name: _means(own) for name, own in sorted(outcomes.items())},
    }


def _means(outcomes: list[Figures]) -> Figures:
    """Dice, site and type are of the lesions that were found."""
    names = dict.fromkeys(name for outcome in outcomes for name in outcome)
    means = {name: round(fmean(each[name] for each in outcomes if name in each), 3) for name in names}
    return {"lesions": len(outcomes), **means}


def real() -> Figures:
    """A lesion is held if a candidate's centre is in its box, and a candidate in no box is false."""
    with (DATA / "bone" / "lesions.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    held, false = [], 0
    for image in sorted({row["image"] for row in rows}):
        boxes = np.array([list(map(float, list(row.values())[1:])) for row in rows if row["image"] == image])
        centres = np.reshape([each.centre for each in find_bone_lesions(DATA / "bone" / image).lesions], (-1, 1, 3))
        inside = (np.abs(centres - boxes[:, :3]) <= boxes[:, 3:] / 2).all(axis=2)
        held += inside.any(axis=0).tolist()
        false += int((~inside.any(axis=1)).sum())
    return {"real_lesions": len(held), "held": sum(held), "false_candidates": false, "each": held}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("part", choices=["validation", "test", "real"])
    options = parser.parse_args()
    if options.part == "real":
        figures = real()
    else:
        is_validation = options.part == "validation"
        patients = (VALIDATION,) if is_validation else TEST
        figures = synthetic(options.corpus, patients, load_bone_model(), choose_threshold=is_validation)
    print(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
