"""The child processes that run the core, and their packages."""
