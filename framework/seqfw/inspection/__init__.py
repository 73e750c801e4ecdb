"""Shows what a run has learnt: `trace`, `report` and `compare`."""
