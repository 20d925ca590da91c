"""What every model has: its interface, its file, and the linear algebra it may start from."""
