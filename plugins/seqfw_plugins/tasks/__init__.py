"""What each built-in head is asked. Nothing here imports torch."""
