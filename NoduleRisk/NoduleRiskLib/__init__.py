"""The NoduleRisk panel and its logic."""
