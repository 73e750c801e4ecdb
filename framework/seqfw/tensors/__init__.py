"""Hashes, look-ups and Unicode tables as tensor code. `seqfw.layers` offers them to plugins."""
