"""The widgets and sections that the panels share."""
