"""Patterns and word lists that find entities inside the file, beside a model or alone."""
