"""From scores to ranked targets and holes."""
