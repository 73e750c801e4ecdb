"""A pretrained generator as a representation, and what the heads that use one share."""
