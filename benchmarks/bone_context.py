"""Fits the weights of a bone model's score to the validation hosts and the real lesions, and chooses its threshold.

    python -m benchmarks.bone_context CORPUS OUT

OUT is the folder of `benchmarks.bone_starter`, and its bone.safetensors gets the weights and the threshold.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import LeaveOneGroupOut

from benchmarks.bone_accuracy import in_boxes, real_patches
from benchmarks.bone_hosts import VALIDATION, kept_host, patient_of
from benchmarks.bone_starter import LESION_CARD, with_lesions
from lungworkup.bone.candidates import find_candidates
from lungworkup.bone.network.inference import BUNDLED, PLAIN_WEIGHTS, BoneModel
from lungworkup.bone.scoring import scored
from lungworkup.images.read import read_ct
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Array
from lungworkup.model_file import read_arrays, write_arrays
from lungworkup.schema.bone import KIND

NETWORKS = ["outline", "verdict", "search", "spot"]
LOWEST_SCORE, LOWEST_REAL_SCORE = 0.3, 0.5
FALSE_ALARMS_PER_CHEST = 2
# The threshold stays this far below the faintest real lesion that it keeps.
MARGIN = 0.03


def examples(corpus: Path, out: Path, model: BoneModel) -> list[dict[str, float]]:
    """The evidence of each candidate: true ones among synthetic lesions, and false ones in the untouched scans."""
    rows = []
    for number, path in enumerate(VALIDATION):
        file = out / f"{patient_of(path)}.json"
        if not file.exists():
            ct, lesions = with_lesions(kept_host(corpus, path, out / "hosts"), np.random.default_rng(number))
            found = find_candidates(Scan(ct), model, LOWEST_SCORE)
            matches = scored(found, [lesion.mask for lesion in lesions]).matches
            own = [{**each.evidence, "true": 1} for each, match in zip(found, matches, strict=True) if match.dice > 0.3]
            untouched = find_candidates(read_ct(corpus / path), model, LOWEST_SCORE)
            file.write_text(json.dumps(own + [{**each.evidence, "true": 0} for each in untouched]))
        rows += [row | {"host": number} for row in json.loads(file.read_text())]
    return rows


def real_examples(model: BoneModel) -> list[dict[str, float]]:
    """The evidence of the best candidate in each real lesion's box. The others may be lesions that have no box."""
    rows = []
    for number, (image, boxes) in enumerate(real_patches().items(), len(VALIDATION)):
        found = find_candidates(read_ct(image), model, LOWEST_REAL_SCORE)
        inside = in_boxes([each.mask.to_physical(np.argwhere(each.mask.array).mean(axis=0)) for each in found], boxes)
        rows += [{**found[own.argmax()].evidence, "true": 1, "host": number} for own in inside.T if own.any()]
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("out", type=Path)
    options = parser.parse_args()
    arrays, card = read_arrays(path := options.out / BUNDLED.name, KIND)
    write_arrays(path, KIND, arrays, card | {"score_weights": LESION_CARD["score_weights"]})
    rows = examples(options.corpus, options.out, model := BoneModel(path)) + real_examples(model)

    def columns(names: list[str]) -> Array:
        return np.array([[row[name] for name in names] for row in rows], float)

    true, host = columns(["true", "host"]).T
    # The false candidates weigh as much as the true ones, of which the few real ones make up three quarters.
    kinds = (true + (host >= len(VALIDATION))).astype(int)
    shares = (np.array([4, 1, 3]) / 8 * len(rows) / np.bincount(kinds))[kinds]
    curve = LogisticRegression(C=3)
    aucs = {"plain": roc_auc_score(true, columns(list(PLAIN_WEIGHTS)) @ list(PLAIN_WEIGHTS.values()))}
    for name, names in (("without_context", NETWORKS), ("with_context", [*NETWORKS, "unlikeness"])):
        logits = np.zeros(len(rows))
        for fitted, left_out in LeaveOneGroupOut().split(true, groups=host):
            curve.fit(columns(names)[fitted], true[fitted], shares[fitted])
            logits[left_out] = curve.decision_function(columns(names)[left_out])
        aucs[name] = roc_auc_score(true, logits)
    curve.fit(columns(names), true, shares)
    weights = dict(zip([*names, "constant"], np.append(curve.coef_, curve.intercept_).round(3).tolist(), strict=True))
    chests = [number for number, each in enumerate(VALIDATION) if not each.startswith("limbs")]
    scores = expit(curve.decision_function(columns(names)))
    false = np.sort(scores[(true == 0) & np.isin(host, chests)])[::-1]
    allowed = FALSE_ALARMS_PER_CHEST * len(chests)
    # A lower threshold would list more false candidates, and no more of the real lesions.
    lowest, real = false[allowed - 1 : allowed + 1].mean(), scores[kinds == 2]
    threshold = max(lowest, real[real >= lowest].min() - MARGIN)
    card |= {"score_weights": weights, "threshold": round(float(threshold), 2)}
    card["validation"] = dict(zip(("false", "synthetic", "real"), np.bincount(kinds).tolist(), strict=True))
    card["validation"] |= {f"auc_{name}": round(auc, 3) for name, auc in aucs.items()}
    write_arrays(path, KIND, arrays, card)
    print(json.dumps({key: card[key] for key in ("score_weights", "threshold", "validation")}, indent=1))
    print("Real lesions:", real.round(2), "False in the chests:", false[: 2 * allowed].round(2))


if __name__ == "__main__":
    main()
