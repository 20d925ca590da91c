"""What all networks share: layers, losses and the one training loop."""
