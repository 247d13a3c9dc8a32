"""Training a bone model on a cohort of outlined scans."""
