"""Filling in missing values. ``estimator.py`` has the interface, and ``model.py`` the method."""
