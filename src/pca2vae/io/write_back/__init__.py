"""Writing a user's own file back with its missing cells filled. ``files.py`` is the way in."""
