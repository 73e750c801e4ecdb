"""The verbs that build and train runs on the way: distill, tune, review, and starting from another run."""
