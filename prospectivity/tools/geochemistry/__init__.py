"""Evidence from geochemical surveys."""
