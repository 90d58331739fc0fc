"""Grids, stacks, the tile loop, progress and the error that every other package shares."""
