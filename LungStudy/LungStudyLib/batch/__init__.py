"""Measuring a cohort, and reviewing it case by case."""
