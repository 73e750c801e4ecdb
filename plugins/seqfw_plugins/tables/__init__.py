"""Guesses how a table is written: its delimiter, its header, its numbers and its dates."""
