"""Scoring a new cohort with a frozen model."""
