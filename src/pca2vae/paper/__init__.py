"""The tables and figures of the paper, and the regression on them."""
