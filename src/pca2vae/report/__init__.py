"""The HTML page. It is built from results and plot data, and runs no model."""
