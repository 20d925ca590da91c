"""What the neural models share: their base classes, layers and losses, and how they are fitted."""
