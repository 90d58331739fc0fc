"""Wireframes and the 3D spatial analysis made from them."""
