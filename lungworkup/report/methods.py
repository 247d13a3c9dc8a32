"""Sentences for a manuscript's methods. A report joins those that describe what it really ran."""

from lungworkup.schema.version import __version__

BASELINE = (
    "Numbers were compared by Welch's t test or ANOVA where every group was normal by the Shapiro–Wilk test, and "
    "otherwise by the Mann–Whitney or Kruskal–Wallis test; categories were compared by the χ² test or Fisher's test."
)
FORWARD = (
    "Variables with P < 0.05 entered a logistic regression with forward selection (in by score test at 0.05, out by "
    "likelihood ratio at 0.10), on the rows with no missing value."
)
PRESPECIFIED = "The prespecified variables were fitted in one logistic regression, on the rows with no missing value."
SURVIVAL = (
    "Time to the event was estimated by the Kaplan–Meier method and compared by the log-rank test; the discrimination "
    "of any score is Harrell's C-index."
)
COX = "Hazard ratios are from Cox regression with Efron's method for ties, on the rows with no missing value."
AGREEMENT = "Agreement is the intraclass correlation for measurements, and Cohen's or Fleiss's kappa for categories."
GENERAL = (
    "Intervals are 95% and P values two-sided, with no adjustment for multiplicity. "
    f"The analysis used LungWorkup {__version__}."
)


def of_discrimination(resamples: int) -> str:
    return (
        f"AUCs have DeLong's intervals and those of {resamples:,} stratified bootstrap resamples, and were compared by "
        "DeLong's paired test, all allowing for several rows from one patient. Probabilities were assessed by the "
        "Brier score, the calibration slope and intercept, and decision curves."
    )


def of_cross_validation(repeats: int) -> str:
    repeated = f", repeated {repeats} times, with each row's predictions averaged" if repeats > 1 else ""
    return (
        "Training rows were scored by nested five-fold cross-validation of whole patients, stratified by outcome"
        f"{repeated}. Every step of the fitting was redone in each fold, and the final model was fitted on all "
        "training rows. Thresholds are Youden's on the cross-validated predictions."
    )
