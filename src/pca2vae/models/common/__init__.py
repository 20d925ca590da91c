"""What the models share: their base classes, layers and likelihoods, and the factor model."""
