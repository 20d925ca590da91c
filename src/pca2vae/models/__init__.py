"""The models, one in each file. Each is a scikit-learn estimator that takes and returns arrays."""
