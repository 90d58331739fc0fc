"""Tools that make wireframes, and evidence from them."""
