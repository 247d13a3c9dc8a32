"""From a scan's candidates to the probability that it has a lesion."""

from collections.abc import Iterable

from scipy.special import expit, logit

from lungworkup.model_file import Card

# Training keeps the candidates down to this score, and a scan without one ranks as if it had this.
LOWEST_SCORE = 0.05
HIGHEST_SCORE = 1 - 1e-6


def case_evidence(scores: Iterable[float]) -> float:
    """The logit of the best score."""
    return float(logit(min(max([LOWEST_SCORE, *scores]), HIGHEST_SCORE)))


def gives_probability(card: Card) -> bool:
    return not card["synthetic"] and bool(card.get("case_model"))


def case_probability(card: Card, scores: Iterable[float]) -> float | None:
    """The scan's probability from its scores down to LOWEST_SCORE, if the model was calibrated on real cases."""
    if not gives_probability(card):
        return None
    return float(expit(card["case_model"]["slope"] * case_evidence(scores) + card["case_model"]["intercept"]))
