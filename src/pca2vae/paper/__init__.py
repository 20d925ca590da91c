"""The paper's tables and figures, a regression test of them, its worked examples and our audit."""
