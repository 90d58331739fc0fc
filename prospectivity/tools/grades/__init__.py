"""Grade estimation, its validation, and tonnage."""
