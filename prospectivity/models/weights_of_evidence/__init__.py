"""Weights of evidence: Bayes' rule over classed layers, crisp or fuzzy."""
