"""`lm` and `translate` where they have no decoder of their own, and a pretrained generator writes."""
