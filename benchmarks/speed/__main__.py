"""Times every feature through every way in, and prints the tables of docs/reference/speed.md. For Linux.

python -m benchmarks.speed [CORPUS] [--feature NAME...] [--way NAME...] [--scan small|large]
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.speed import on_command_line, tables
from benchmarks.speed.timing import FEATURES, Case, Timing, call

PARTS = (*tables.WAYS, "peers", "stages", "loop")


def in_new_process(function: str, *arguments: object, **named: object) -> Any:
    """So that each start is cold, and this process stays small."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(call, function, *arguments, **named).result()


in_slicer = partial(in_new_process, "in_slicer.scenario")


def timed(way: str, cases: list[Case], features: list[str]) -> list[dict[str, Timing]]:
    if way == "python":
        return [{name: in_new_process("in_python.timed", case, name) for name in features} for case in cases]
    if way == "command":
        return [{name: own for name in features if (own := on_command_line.timed(case, name))} for case in cases]
    found = in_slicer(f"each_feature_is_timed_in_a_{way}", cases, window=way == "panel", features=features)
    return [{name: Timing(**timing) for name, timing in own.items()} for own in found]


def show_features(cases: list[Case], features: list[str], ways: list[str], *, with_peers: bool) -> None:
    peers = in_new_process("peers.timed", cases, features) if with_peers else [{}] * len(cases)
    if with_peers:
        print(f"The yardstick takes {in_new_process('peers.yardstick_seconds'):.1f} s.\n")
    by_way = [timed(way, cases, features) for way in ways]
    by_case = [dict(zip(ways, own, strict=True)) for own in zip(*by_way, strict=True)]
    for case, own, own_peers in zip(cases, by_case, peers, strict=True):
        tables.show_times(case, features, own, own_peers)
    tables.show_memory(cases, features, by_case)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("corpus", type=Path, nargs="?", help="with the series; default: the test data, which has only a small one")
    add("--feature", nargs="+", choices=FEATURES, default=list(FEATURES))
    add("--way", nargs="+", choices=PARTS, help="default: all, or with --feature all but stages and loop")
    add("--scan", nargs="+", choices=("small", "large"), default=["small", "large"])
    add("--cases", type=int, default=200, help="in the loop; default: %(default)s")
    add("--window", action="store_true", help="run the loop in the main window, with the NoduleRisk panel open")
    options = parser.parse_args()
    features = [feature for feature in FEATURES if feature in options.feature]
    parts = options.way or (PARTS if len(features) == len(FEATURES) else PARTS[:-2])
    with TemporaryDirectory(prefix="lungworkup-speed-") as folder:
        if set(parts) - {"loop"}:
            cases = in_new_process("cases.prepared", options.corpus, options.scan, features, Path(folder))
        if "stages" in parts:
            tables.show_stages(cases, [in_new_process("stages.timed", case) for case in cases])
        if ways := [way for way in tables.WAYS if way in parts]:
            show_features(cases, features, ways, with_peers="peers" in parts)
        if "loop" in parts:
            crop, window = in_new_process("cases.typical_crop", Path(folder)), options.window
            after = in_slicer("cases_follow_in_a_loop", [crop], window=window, count=options.cases)
            tables.show_loop(crop, after, window=window)


if __name__ == "__main__":
    main()
