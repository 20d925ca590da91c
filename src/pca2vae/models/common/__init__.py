"""What the models share: the base class, the file format, and the algebra of linear models."""
