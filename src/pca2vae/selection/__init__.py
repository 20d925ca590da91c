"""Choosing a model and K: cross-validation, the search for K, and the decision rules."""
