"""Progress, processes and output folders."""
