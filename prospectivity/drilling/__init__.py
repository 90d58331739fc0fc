"""Drillholes: assays, desurvey, merging and compositing."""
