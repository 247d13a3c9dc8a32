"""Nodules, growth and bones of one patient together: the stage, and the page for the tumour board."""
