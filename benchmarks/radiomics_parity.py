"""Every feature against PyRadiomics, on all test boxes, resected tumours, and each reader's outlines in two whole CTs.

python -m benchmarks.radiomics_parity
"""

import sys
from collections.abc import Iterator

from benchmarks.radiomics_oracle import Case, boxes, mismatches, oracle, outlines, resected_tumours, share_of_tolerance
from lungworkup import extract_radiomics
from lungworkup.schema.radiomics import FeatureRow

TUMOURS = 16


def rows() -> Iterator[tuple[str, Case, FeatureRow]]:
    for case in boxes():
        yield "boxes", case, extract_radiomics(case.image, case.mask)[0]
    for case in resected_tumours(TUMOURS):
        yield "resected tumours", case, extract_radiomics(case.image, case.mask)[0]
    for patient in ("LIDC-IDRI-0001", "LIDC-IDRI-0003"):
        for ct, seg, case in outlines(patient):
            yield "outlines in whole CTs", case, extract_radiomics(ct, seg)[0]


def main() -> None:
    shares: dict[str, list[list[float]]] = {}
    wrong = 0
    for group, case, row in rows():
        if case.has_two_slices:
            print(f"{case.name}: two slices, so not given to PyRadiomics. Empty: {row.not_measured or 'nothing'}")
            continue
        if row.missing:
            print(f"{case.name}: {row.not_measured}")
        expected = oracle(case)
        shares.setdefault(group, []).append([share_of_tolerance(row[name], value) for name, value in expected.items()])
        for name, (value, wanted) in mismatches(row.values, expected).items():
            print(f"{case.name}: {name} is {value}, and PyRadiomics gives {wanted}")
            wrong += 1
    for group, cases in shares.items():
        flat = [share for case_shares in cases for share in case_shares]
        matching = sum(share <= 1 for share in flat)
        print(
            f"{len(cases)} {group}: {matching:,} of {len(flat):,} match; the worst is {max(flat):.1%} of the tolerance"
        )
    sys.exit(1 if wrong else 0)


if __name__ == "__main__":
    main()
