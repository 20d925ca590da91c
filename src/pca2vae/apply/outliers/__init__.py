"""Finding outliers. ``detector.py`` has the interface, and ``scores.py`` the method."""
