"""Tools that make, convert and export voxel models."""
