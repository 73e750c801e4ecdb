"""Reads what older releases stored."""
