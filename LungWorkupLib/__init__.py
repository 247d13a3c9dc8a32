"""Shared by the modules inside Slicer: scene to core and back, the worker client, common widgets."""
