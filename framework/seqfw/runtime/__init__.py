"""Loads and serves exported files. Nothing here imports torch or a plugin."""
