"""Evidence layers from maps, images, geochemistry and geophysics."""
