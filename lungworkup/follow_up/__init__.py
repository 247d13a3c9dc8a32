"""Two scans of one chest: where each point went, which nodule is which, and how it has changed."""
