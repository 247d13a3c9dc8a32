"""The PleuraFindings panel and its logic."""
