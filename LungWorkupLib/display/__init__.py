"""What is drawn in the slice and 3D views."""
