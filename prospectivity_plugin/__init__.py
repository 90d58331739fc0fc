"""The desktop: plugin entry, menu, first-run prompt and panels."""
