"""One spelling for every way to write a retail barcode, and the GTINs that a scanned code stands for."""

import re
import unicodedata

# Where a code that says more than a GTIN has it: under GS1's application identifier 01.
_CARRIERS = (
    re.compile(r"\(01\)\s*([0-9]{14})(?![0-9])"),  # GS1-128, DataMatrix, QR and DataBar, as printed and as decoded.
    re.compile(r"(?:^(?:\][A-Za-z][0-9])?|\x1d)01([0-9]{14})"),  # The same, as a hand scanner types it.
    re.compile(r"^https?://[^?#]*?/(?:01|gtin)/([0-9]{8,14})(?:[/?#]|$)", re.IGNORECASE),  # GS1 Digital Link.
)
_IN_STORE = re.compile(r"0(?:2[0-9]|02)")  # EAN-13 from 20 to 29, and UPC-A of number system 2.
_VALUE_DIGITS = (4, 5)  # Countries differ in how many digits a scale fills with the weight or price.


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
    return next((code.zfill(14) for code in readings if _check_digit(code[:-1]) == code[-1]), "")


def gtins_in(text: str) -> list[str]:
    """The GTINs under which a catalog may list what a scanned or typed code is on. The first that it knows counts.

    A scale's label is listed as it is, or else with zeros for its weight or price.
    """
    carried = (found[1] for carrier in _CARRIERS if (found := carrier.search(text.strip())))
    if not (code := gtin(next(carried, text))):
        return []
    zeroed = [code[: 13 - digits].ljust(13, "0") for digits in _VALUE_DIGITS] if _IN_STORE.match(code) else []
    return list(dict.fromkeys([code, *(body + _check_digit(body) for body in zeroed)]))


def _check_digit(body: str) -> str:
    return str(-sum(int(digit) * (1 if place % 2 else 3) for place, digit in enumerate(reversed(body))) % 10)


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
