"""Whole cancer patients: outlines against their radiotherapy contours, the search, and the time that a prompt takes.

python -m benchmarks.cancers CORPUS [--model FILE]
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.baseline import baseline_seconds, median_seconds
from benchmarks.prompting import (
    HEADINGS,
    clicked,
    largest_error,
    longest_axial_line,
    prompted_dice,
    table_cells,
)
from lungworkup.images.masks import dice, on_grid
from lungworkup.images.read import read_ct, read_tumours
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Volume
from lungworkup.nodule.outline import outline_across
from lungworkup.nodule.outline_corrections import corrected_outline
from lungworkup.nodule.search import find_nodules
from lungworkup.nodule.segmenter.inference import load_segmenter
from lungworkup.nodule.segmenter.sightings import Network

CONTOURED = ("LUNG1-001", "LUNG1-002", "LUNG1-003")
PNEUMONIA = "bodies/MIDRC-RICORD-1A-419639-000082/CT"


def contoured(corpus: Path, patient: str) -> tuple[Scan, Volume]:
    scan = read_ct(corpus / "cancers" / patient / "CT")
    (primary,) = read_tumours(corpus / "cancers" / patient / "RTSTRUCT", scan, "GTV-1")
    return scan, on_grid(primary, scan.hu)


def prompt_seconds(ct: Volume, truth: Volume, network: Network) -> list[float]:
    """For a click, a line and a correction."""
    voxels, line = np.argwhere(truth.array), longest_axial_line(truth)
    outline = outline_across(ct, *line, network)
    prompts = (
        partial(clicked, ct, truth.to_physical(voxels[len(voxels) // 2]), network),
        partial(outline_across, ct, *line, network),
        partial(corrected_outline, ct, outline, [largest_error(ct, outline, truth) or []], network),
    )
    return [median_seconds(prompt) for prompt in prompts]


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--model", type=Path)
    options = parser.parse_args()
    network, rng = load_segmenter(options.model), np.random.default_rng(0)
    print(f"| Patient | {HEADINGS} | Search: Dice | Search: other findings |\n{'| --- ' * 8}|")
    scores, seconds = [], {}
    for patient in CONTOURED:
        scan, truth = contoured(options.corpus, patient)
        scores.append(prompted_dice(scan.hu, truth, network, 10, rng))
        overlaps = np.array([dice(found.mask, truth) for found in find_nodules(scan, segmenter=options.model)])
        print(f"| {patient} | {table_cells(scores[-1:])} | {overlaps.max(initial=0):.3f} | {np.sum(overlaps == 0)} |")
        seconds[patient] = prompt_seconds(scan.hu, truth, network)
    print(f"| All | {table_cells(scores)} | | |\n")
    in_pneumonia = find_nodules(read_ct(options.corpus / PNEUMONIA), segmenter=options.model)
    print(f"The search lists {len(in_pneumonia)} findings in the scan with COVID-19 pneumonia.\n")
    baseline = baseline_seconds()
    print(f"The baseline's pass takes {baseline:.2f} s.\n\n| Patient | Click | Line | Correction |\n{'| --- ' * 4}|")
    for patient, times in seconds.items():
        print(f"| {patient} | {' | '.join(f'{time:.2f} s, 1/{baseline / time:.0f}' for time in times)} |")


if __name__ == "__main__":
    main()
