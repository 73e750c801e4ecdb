"""Files, cores and pictures: what any part may need of the machine."""
