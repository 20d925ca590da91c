"""Metrics: arrays and fitted models in, numbers out."""
