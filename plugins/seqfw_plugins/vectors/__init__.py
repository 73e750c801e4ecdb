"""Word vectors from a run or from anyone's file, and the `seqfw vectors` command."""
