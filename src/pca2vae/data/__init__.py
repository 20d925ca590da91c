"""From files to standardized arrays."""
