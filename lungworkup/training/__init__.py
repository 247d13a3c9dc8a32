"""From a cohort table to a model file."""
