"""Outlining and measuring a nodule."""
