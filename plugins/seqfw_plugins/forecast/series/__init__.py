"""Reads series from tables: their layout, their dates and their steps."""
