"""A nodule's relation to the pleura."""
