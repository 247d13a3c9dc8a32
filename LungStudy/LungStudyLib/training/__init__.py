"""Training models and evaluating them."""
