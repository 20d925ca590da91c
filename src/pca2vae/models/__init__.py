"""Estimators: arrays in, arrays out. Nothing here knows of pipelines or plots."""
