"""A checkpoint's table of pieces alone, for a model far smaller than the checkpoint."""
