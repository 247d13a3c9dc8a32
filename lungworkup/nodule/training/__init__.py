"""Training the segmenter and the detector on a cohort of outlined scans."""
