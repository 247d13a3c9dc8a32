"""`lungworkup train fusion`, and what later uses its model on a cohort."""
