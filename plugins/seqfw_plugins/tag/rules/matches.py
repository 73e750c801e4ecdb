"""What patterns and word lists share.

A *rule* is a number from 1. A match's *rank* is `after * RULES + rule`, where `after` numbers the token that follows
it, among all of the batch's. So the longest match has the highest rank, and of equally long ones the later rule's.
"""

import unicodedata

LONGEST = 256
"""The most characters in a match."""
RULES = 1 << 16

USUAL_WIDTH = {
    point: int(unicodedata.decomposition(chr(point)).split()[1], 16)
    for point in (0x3000, *range(0xFF01, 0xFFEF))
    if unicodedata.decomposition(chr(point))
}
"""Rules read each full-width or half-width character as this one, whether or not their model does."""
