"""Radiomic features, equal to those of PyRadiomics 3.0.1 and under its names."""
