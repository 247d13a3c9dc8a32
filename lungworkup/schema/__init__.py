"""Measurements, results and jobs. Standard library only, so that Slicer can import it."""
