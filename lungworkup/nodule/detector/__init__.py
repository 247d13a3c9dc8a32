"""The networks that search a scan for nodules: one proposes candidates, and three classifier them."""
