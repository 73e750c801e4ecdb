"""Exported files over HTTP. It imports neither torch nor a plugin."""
