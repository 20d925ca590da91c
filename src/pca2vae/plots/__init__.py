"""The style, the figures and the tables that both the paper and `compare` draw."""
