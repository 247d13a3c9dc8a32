"""Architectures, training and inference on torch and MONAI."""
