"""The work behind the functions of `seqfw`: building, exporting, scoring, distilling, tuning and reviewing."""
