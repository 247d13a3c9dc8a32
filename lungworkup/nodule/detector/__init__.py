"""The networks that search a scan for nodules: one proposes places, and three judge them."""
