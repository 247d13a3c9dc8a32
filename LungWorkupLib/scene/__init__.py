"""Scans, outlines and results as MRML nodes."""
