"""Training invasiveness models on a table."""
