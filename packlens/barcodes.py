"""One spelling for every way to write a retail barcode."""

import re
import unicodedata


def gtin(text: str) -> str:
    """The 14-digit form of a UPC, EAN or GTIN, or "" where the text is no valid one.

    Eight digits that are valid both as EAN-8 and as UPC-E are UPC-E if they start with 0, a prefix that
    EAN-8 keeps for in-store codes, and otherwise EAN-8.
    """
    text = unicodedata.normalize("NFKC", text).strip().removeprefix("'")
    # A spreadsheet that took the code for a number writes it with ".0", thousands or an exponent.
    power = re.fullmatch(r"([0-9])[.,]([0-9]+)E\+([0-9]{2})", text)
    if power and len(power[2]) == int(power[3]):
        text = power[1] + power[2]
    match = re.fullmatch(r"([0-9]{7,14})(?:[.,]00?)?", re.sub(r"[\s\-‐-–]|[.,](?=[0-9]{3})", "", text))
    if not match or not int(match[1]):
        return ""
    digits = match[1]
    if len(digits) <= 8:
        short = digits.zfill(8)
        expanded = [_expand_upc_e(short)] if short[0] in "01" else []
        readings = [*expanded, short] if short[0] == "0" else [short, *expanded]
    else:
        # A spreadsheet drops up to two leading zeros of a real UPC-A.
        readings = [digits] if len(digits) >= 10 else []
    return next((code.zfill(14) for code in readings if _checks(code)), "")


def _checks(code: str) -> bool:
    return sum(int(digit) * (3 if place % 2 else 1) for place, digit in enumerate(reversed(code))) % 10 == 0


def _expand_upc_e(code: str) -> str:
    """The UPC-A that a UPC-E stands for. Its seventh digit says where the zeros were taken out."""
    mode = code[6]
    if mode in "012":
        body = code[:3] + mode + "0000" + code[3:6]
    elif mode in "34":
        body = code[: int(mode) + 1] + "00000" + code[int(mode) + 1 : 6]
    else:
        body = code[:6] + "0000" + mode
    return body + code[7]
