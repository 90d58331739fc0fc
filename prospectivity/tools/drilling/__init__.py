"""Tools for drillholes."""
