"""The one training loop, and all that makes it fast or lets it resume."""
