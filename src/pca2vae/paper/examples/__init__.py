"""The four worked examples of the paper, recomputed."""
