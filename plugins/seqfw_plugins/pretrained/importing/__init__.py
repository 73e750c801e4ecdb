"""`seqfw import`: a checkpoint as a run or a file."""
