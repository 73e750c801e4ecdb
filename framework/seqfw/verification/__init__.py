"""Proves that an exported file answers as its run does, for any exporter."""
