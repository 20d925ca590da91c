"""Plumbing: writing and reading stored files, caching, memory, and the settings in conf/."""
