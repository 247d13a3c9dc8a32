"""The one work-up of a scan, and its table and page."""
