"""One label for a text, from a few examples of each."""
