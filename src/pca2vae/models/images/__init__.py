"""What the models of images share: shapes and layers, augmentation, and a convolutional network."""
