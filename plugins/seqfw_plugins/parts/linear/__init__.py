"""Linear models that are solved, not trained by gradient descent."""
