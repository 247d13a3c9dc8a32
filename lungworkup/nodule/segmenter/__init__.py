"""The network that outlines the nodule under a click."""
