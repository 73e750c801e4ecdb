"""A pretrained encoder as a representation."""
