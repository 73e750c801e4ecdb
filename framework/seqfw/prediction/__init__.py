"""From a user's inputs to answers, for a run and for a file alike. Nothing here imports torch."""
