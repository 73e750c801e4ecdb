"""The patterns of `head.detect`, and their check digits."""

import torch
from torch import Tensor

# No set holds a letter of a script without spaces, where the next word would be taken for part of the match.
_LETTERS = r"A-Za-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u024f\u0300-\u036f\u0386-\u052f\u1e00-\u1eff"
_WORD = rf"{_LETTERS}0-9"
_HOST = rf"(?:[{_WORD}](?:[{_WORD}-]*[{_WORD}])?\.)+(?:[{_LETTERS}]{{2,}}|xn--[a-z0-9]+)"
_EMAIL = rf"[{_WORD}_][{_WORD}_%+'-]*(?:\.[{_WORD}_%+'-]+)*@{_HOST}"

_URL_END = rf"[{_WORD}/#=_~%&+@$-]"
_URL_PART = rf"(?:{_URL_END}|[.,;:!?'*])"
_BRACKETS = rf"\({_URL_PART}*\)|\[{_URL_PART}*\]"
_URL = rf"(?ai:https?://|ftps?://|www\.)(?:{_URL_PART}|{_BRACKETS})*(?:{_URL_END}|{_BRACKETS})"

_OCTET = r"(?:25[0-5]|2[0-4]\d|[01]?\d?\d)"
_IPV4 = rf"{_OCTET}(?:\.{_OCTET}){{3}}"
_GROUP = r"[0-9A-Fa-f]{1,4}"
_IPS = (
    _IPV4,
    rf"(?:{_GROUP}:){{7}}{_GROUP}",
    *(rf"(?:{_GROUP}:){{{left}}}(?::|(?::{_GROUP}){{1,{7 - left}}})" for left in range(1, 7)),
    rf"(?:{_GROUP}:){{7}}:",
    rf"::(?:1|(?:[fF]{{4}}:)?{_IPV4})",
)

# Typeset numbers are grouped with no-break and thin spaces, which an ASCII `\s` does not hold.
_SPACES = r" \u00a0\u2007\u2009\u202f"
_SPACE, _BREAK = f"[{_SPACES}]", rf"[\s{_SPACES}-]"

_CARD_FOURS = rf"(?:{_BREAK}\d{{4}}){{2}}{_BREAK}(?:\d{{1,4}}|\d{{4}}{_BREAK}\d{{3}})"
_CARD = rf"[2-9]\d{{3}}(?:\d{{9,15}}|{_CARD_FOURS}|{_BREAK}\d{{6}}{_BREAK}\d{{4,5}})"

_FOUR, _THREE = rf"(?:{_BREAK}?[A-Z\d]{{4}})", rf"{_BREAK}?[A-Z\d]{{3}}"
_SMALL_FOUR = rf"(?:{_SPACE}?[a-z\d]{{4}})"
_IBANS = (
    rf"[A-Z]{{2}}\d\d{_FOUR}{{2}}(?:{_THREE}|{_FOUR}{{1,5}}(?:{_BREAK}?[A-Z\d]{{1,2}})?)",
    rf"[A-Z]{{2}}\d\d{_FOUR}{{3,6}}{_THREE}",
    rf"[a-z]{{2}}\d\d{_SMALL_FOUR}{_SPACE}?\d[a-z\d]{{3}}{_SMALL_FOUR}{{0,5}}{_SPACE}?[a-z\d]{{1,4}}",
)

_GAP = rf"[{_SPACES}.\u2010-\u2013-]"
_PHONES = (
    rf"\+[1-9](?:{_GAP}?(?:\(\d{{1,4}}\){_GAP}?)?\d){{6,14}}",
    rf"(?:1{_GAP})?(?:\(\d{{3}}\){_GAP}?|\d{{3}}{_GAP})\d{{3}}{_GAP}\d{{4}}|[2-9]\d\d[2-9]\d{{6}}",  # North America
    rf"1[3-9]\d{_GAP}?\d{{4}}{_GAP}?\d{{4}}",  # mobiles in China
    rf"\(0\d{{1,4}}\){_GAP}?\d(?:{_GAP}?\d){{5,7}}",  # from here on, national numbers that begin with 0
    rf"0[1-9](?:\d{{8,9}}|(?:{_GAP}\d\d){{4}}|\d{{1,3}}(?:{_GAP}|/)\d{{6,8}})",
    rf"0[1-9](?:\d?{_GAP}\d{{3,4}}{_GAP}\d{{4}}|\d{{2,3}}{_GAP}\d{{3}}{_GAP}\d{{3,4}})",
    rf"0[1-9]\d{_SPACE}\d{{3}}(?:{_SPACE}\d\d){{2}}",
)

_ALTERNATIVES = {"phone": _PHONES, "ip": _IPS, "iban": _IBANS, "card": (_CARD,), "url": (_URL,), "email": (_EMAIL,)}
BUILT_IN = {name: f"(?a){'|'.join(patterns)}" for name, patterns in _ALTERNATIVES.items()}
"""Of two that match the same text, the later wins."""

LUHN, MOD_97 = 1, 2
CHECKS = {"card": LUHN, "iban": MOD_97}
CHECKED_LENGTH = 48
"""No match that has check digits is longer."""


def passes_luhn(values: Tensor) -> Tensor:
    """`values` [matches, characters] are 0 to 35 for digits and letters, and -1 for all else."""
    counted = (values >= 0).long()
    from_right = counted.sum(1, keepdim=True) - counted.cumsum(1)
    terms = values * counted * (1 + from_right % 2)
    return (terms - 9 * (terms > 9)).sum(1) % 10 == 0


def passes_mod_97(values: Tensor) -> Tensor:
    """A letter is two digits, and the first six digits move to the end. That number must leave 1."""
    digits = (values >= 0).long() + (values > 9).long()
    so_far = digits.cumsum(1)
    exponents = 6 - so_far + (so_far > 6) * digits.sum(1, keepdim=True)
    powers = torch.tensor([pow(10, exponent, 97) for exponent in range(2 * CHECKED_LENGTH + 7)], device=values.device)
    return (values.clamp(min=0) * powers.gather(0, exponents.flatten()).reshape_as(values)).sum(1) % 97 == 1
