"""The Markdown of docs/reference/speed.md."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from statistics import median
from typing import Any

from benchmarks.speed.timing import FEATURES, Case, Timing

WAYS = {"python": "Python", "command": "Command line", "script": "Slicer script", "panel": "Panel"}
LOOP_ROWS = 5

Timings = Mapping[str, Mapping[str, Timing]]


def show_times(case: Case, features: Sequence[str], ways: Timings, peers: Mapping[str, tuple[str, float]]) -> None:
    header, rows = ["Feature", *(["Peer"] if peers else [])], []
    for way in ways:
        header += [WAYS[way]] if way == "command" else [f"{WAYS[way]}, warm", "cold"]
    for feature in _offered(features, ways):
        name, peer = peers.get(feature, ("", 0))
        row = [FEATURES[feature], *([f"{name}, {_time(peer)}" if name else ""] if peers else [])]
        for way, timings in ways.items():
            cold, warm = (timing.cold, timing.warm) if (timing := timings.get(feature)) else (None, None)
            # In Slicer, reading is only the hand-over to the worker, which has no peer.
            against = 0 if feature == "read" and way != "python" else peer
            row += [_time(cold, against)] if way == "command" else [_time(warm, against), _time(cold)]
        rows.append(row)
    show(case.name, header, rows)


def show_memory(cases: Sequence[Case], features: Sequence[str], ways: Sequence[Timings]) -> None:
    rows = [
        [FEATURES[feature], *(" / ".join(_peak(own[way].get(feature)) for own in ways) for way in ways[0])]
        for feature in _offered(features, ways[0])
    ]
    title = f"Peak memory in MB, on {' / '.join(case.name.partition(':')[0] for case in cases)}"
    show(title, ["Feature", *(WAYS[way] for way in ways[0])], rows)


def show_stages(cases: Sequence[Case], stages: Sequence[Mapping[str, float]]) -> None:
    rows = [[name, *(_time(own[name]) for own in stages)] for name in stages[0]]
    show("Click to full result, warm, by stage", ["Stage", *(case.name for case in cases)], rows)


def show_loop(case: Case, after: Sequence[Mapping[str, Any]], *, window: bool) -> None:
    rows, size = [], max(len(after) // LOOP_ROWS, 1)
    for start in range(0, len(after), size):
        part = after[start : start + size]
        highest = [f"{max(one[name] for one in part):,.0f}" for name in ("most_nodes", "nodes", "own_mb", "worker_mb")]
        rows.append([f"{start + 1} to {start + len(part)}", _time(median(one["seconds"] for one in part)), *highest])
    header = ["Cases", "Time a case", "Nodes with a case", "Nodes after it", "Slicer, MB", "Worker, MB"]
    show(
        f"{len(after)} cases in a loop, {'with the panel' if window else 'with no main window'}: {case.name}",
        header,
        rows,
    )


def _offered(features: Sequence[str], ways: Timings) -> list[str]:
    return [feature for feature in features if any(feature in timings for timings in ways.values())]


def show(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"### {title}\n")
    for row in chain([header, ["---"] * len(header)], rows):
        print(f"| {' | '.join(row)} |", flush=True)
    print()


def _time(seconds: float | None, peer: float = 0) -> str:
    if seconds is None:
        return ""
    text = f"{1000 * seconds:.{seconds < 0.001:d}f} ms" if seconds < 1 else f"{seconds:.{seconds < 20:d}f} s"
    return f"{text}, **{peer / seconds:.{peer < 10 * seconds:d}f}×**" if peer else text


def _peak(timing: Timing | None) -> str:
    return f"{timing.peak_mb:,.0f}" if timing and timing.peak_mb else "–"
