"""The built-in components. Each folder is a plugin, and registers through the same hooks as anyone's."""
