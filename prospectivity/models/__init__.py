"""Prospectivity models, all behind one interface."""
