"""Variograms, kriging and other interpolation, grade estimation and tonnage."""
