"""Evidence from gravity and magnetic grids."""
