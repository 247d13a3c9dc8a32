"""Joins a study's answers to its key."""

from collections import defaultdict
from datetime import timedelta
from pathlib import Path

import numpy as np

from lungworkup.images.read import read_segments
from lungworkup.reader_study.key import Solution, lesions_file, read_key, training_cautions
from lungworkup.reader_study.marks import REACH_MM, Lesions
from lungworkup.reader_study.readings import Readings, Series
from lungworkup.schema.errors import InputError
from lungworkup.schema.reader_answers import Answer, answers_in, reader_key
from lungworkup.schema.reader_study import ASSISTED, LESIONS, POSITIVE_FROM, UNASSISTED, Study

Finished = dict[tuple[str, str], dict[int, Answer]]


def collect(study: Study, *, positive_from: float | None = None) -> Readings:
    solutions, finished = read_key(study), _finished(study)
    latest = {reader: next(iter(answers.values())) for (reader, _), answers in finished.items()}
    cautions = [
        f"Left out: {latest[reader].reader}'s {round_} round, with {len(answers)} of {len(solutions)} cases read."
        for (reader, round_), answers in finished.items()
        if len(answers) < len(solutions)
    ]
    whole = {key: answers for key, answers in finished.items() if len(answers) == len(solutions)}
    if not whole:
        raise InputError("No reader has finished a round yet.")
    by_marks = study.task == LESIONS and positive_from is None
    least = POSITIVE_FROM if positive_from is None else positive_from
    notes = [f"The question was: {study.question}"]
    notes.append(f"{'A mark' if by_marks else f'A rating of {least:g} or more'} is a call of yes.")
    if lesions := _lesions(study.folder.resolve().parent, solutions):
        notes.append(f"A mark finds a lesion if it lies in it or within {REACH_MM:g} mm of it.")
    series = []
    for (reader, round_), by_case in whole.items():
        answers = [by_case[solution.number] for solution in solutions]
        ratings = np.array([answer.rating for answer in answers])
        calls = np.array([bool(answer.marks) for answer in answers]) if by_marks else ratings >= least
        counts = np.array([case.count(answer.marks) for case, answer in zip(lesions, answers, strict=False)]).T
        seconds = np.array([answer.seconds for answer in answers])
        series.append(Series(latest[reader].reader, latest[reader].group, round_, ratings, calls, seconds, *counts))
    for reader, days in _washouts(whole).items():
        if days < study.washout_days:
            cautions.append(f"{latest[reader].reader} had a washout of {days:.1f} days, not {study.washout_days}.")
    if washouts := _washouts(whole).values():
        notes.append(f"The shortest washout was {min(washouts):.1f} days, and the study asks for {study.washout_days}.")
    return Readings(
        [solution.case for solution in solutions],
        [solution.patient for solution in solutions],
        np.array([solution.truth for solution in solutions]),
        [round_ for round_ in study.rounds if any(one.round == round_ for one in series)],
        series,
        _model(solutions),
        np.array([solution.lesions for solution in solutions]) if lesions else None,
        notes,
        [*cautions, *training_cautions(solutions)],
    )


def _finished(study: Study) -> Finished:
    finished: Finished = defaultdict(dict)
    for answer in sorted(answers_in(study), key=lambda one: (reader_key(one.reader), study.rounds.index(one.round))):
        if answer.finished_at:
            finished[reader_key(answer.reader), answer.round][answer.case] = answer
    return dict(finished)


def _washouts(whole: Finished) -> dict[str, float]:
    """Count the days from the end of each reader's first round to the start of the second."""
    days = {}
    for (reader, round_), answers in whole.items():
        if round_ == ASSISTED and (first := whole.get((reader, UNASSISTED))):
            start = min(answer.started_at for answer in answers.values() if answer.started_at)
            end = max(answer.finished_at for answer in first.values() if answer.finished_at)
            days[reader] = (start - end) / timedelta(1)
    return days


def _lesions(root: Path, solutions: list[Solution]) -> list[Lesions]:
    if any(solution.lesions is None for solution in solutions):
        return []
    return [
        Lesions([part.mask for part in read_segments(lesions_file(root, one.number), None)] if one.lesions else [])
        for one in solutions
    ]


def _model(solutions: list[Solution]) -> Series | None:
    scores, calls = [one.model_score for one in solutions], [one.model_call for one in solutions]
    return None if None in scores else Series("Model", "", "alone", np.array(scores), np.array(calls))
