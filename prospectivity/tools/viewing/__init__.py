"""Tools for looking at 3D models."""
