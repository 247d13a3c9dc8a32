"""The body around a finding."""
