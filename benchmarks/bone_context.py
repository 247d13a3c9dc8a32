"""Fits the weights of a bone model's score on the validation hosts, and chooses its threshold there.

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
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

from benchmarks.bone_hosts import VALIDATION, kept_host, patient_of
from benchmarks.bone_starter import with_lesions
from lungworkup.bone.candidates import find_candidates
from lungworkup.bone.network.inference import BUNDLED, PLAIN_WEIGHTS, BoneModel
from lungworkup.bone.scoring import scored
from lungworkup.images.read import read_ct
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Array
from lungworkup.model_file import read_arrays, write_arrays
from lungworkup.schema.bone import KIND

NETWORKS = ["outline", "verdict", "search", "size", "bone"]
CONTEXT = ["unlike_shape", "unlike_density"]
LOWEST_SCORE = 0.2
FALSE_ALARMS_PER_CHEST = 2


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("out", type=Path)
    options = parser.parse_args()
    arrays, card = read_arrays(path := options.out / BUNDLED.name, KIND)
    rows = examples(options.corpus, options.out, BoneModel(path))

    def columns(names: list[str]) -> Array:
        return np.array([[row[name] for name in names] for row in rows])

    true, host = columns(["true", "host"]).T
    curve = LogisticRegression(C=0.3, class_weight="balanced")
    aucs = {"plain": roc_auc_score(true, columns(list(PLAIN_WEIGHTS)) @ list(PLAIN_WEIGHTS.values()))}
    for name, names in (("without_context", NETWORKS), ("with_context", NETWORKS + CONTEXT)):
        logits = cross_val_predict(
            curve, columns(names), true, groups=host, cv=LeaveOneGroupOut(), method="decision_function"
        )
        aucs[name] = roc_auc_score(true, logits)
    curve.fit(columns(names), true)
    weights = dict(zip([*names, "constant"], np.append(curve.coef_, curve.intercept_).round(3).tolist(), strict=True))
    chests = [number for number, each in enumerate(VALIDATION) if not each.startswith("limbs")]
    false = np.sort(expit(curve.decision_function(columns(names)))[(true == 0) & np.isin(host, chests)])[::-1]
    allowed = FALSE_ALARMS_PER_CHEST * len(chests)
    card |= {"score_weights": weights, "threshold": round(float(false[allowed - 1 : allowed + 1].mean()), 2)}
    card["validation"] = {"true": int(true.sum()), "false": int((true == 0).sum())}
    card["validation"] |= {f"auc_{name}": round(auc, 3) for name, auc in aucs.items()}
    write_arrays(path, KIND, arrays, card)
    print(json.dumps({key: card[key] for key in ("score_weights", "threshold", "validation")}, indent=1))


if __name__ == "__main__":
    main()
