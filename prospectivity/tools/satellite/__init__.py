"""Evidence from satellite images."""
