"""One spelling for equal quantities: "1.5 L", "1,5l" and "1500 ml" are all "1500ml"."""

from fractions import Fraction

import regex

# For each base unit, the names of its multiples as `words.plain` spells them.
_MULTIPLES: dict[str, dict[int | Fraction, str]] = {
    "ml": {
        1: "ml milliliter milliliters millilitre millilitres мл 毫升",
        10: "cl",
        100: "dl",
        1000: "l lt ltr liter liters litre litres litro litros litri л литр литра 升 公升",
    },
    "g": {
        Fraction(1, 1000): "mg мг 毫克",
        1: "g gr gram grams gramm gramme grammes gramos г гр 克",
        1000: "kg kilo kilos kilogram kilograms кг 千克 公斤",
    },
    "mm": {1: "mm мм 毫米", 10: "cm см 厘米", 1000: "m meter meters metre metres м 米"},
    "oz": {1: "oz floz ounce ounces", 16: "lb lbs"},
    "%": {1: "% percent"},
}
_UNITS = {
    name: (base, factor)
    for base, multiples in _MULTIPLES.items()
    for factor, names in multiples.items()
    for name in names.split()
}
NUMBER = r"[0-9]{1,2}[/⁄][1-8](?![0-9])(?=\s?\p{L})|[0-9]+(?:[.,][0-9]+)*|(?<![\w.])\.[0-9]+"
# A unit ends where its word does, or at the "x" of "330mlx6".
UNIT = rf"(?:fl\.? ?oz|{'|'.join(sorted(_UNITS, key=len, reverse=True))})(?:(?<=[%\p{{Han}}])|(?=x[0-9])|(?![a-zа-я]))"


def number(text: str) -> str:
    return text.replace(",", ".").replace("⁄", "/")


def quantity(amount: str, unit: str) -> str:
    base, factor = _UNITS[regex.sub(r"[. ]", "", unit)]
    # "1,500 ml" and "1.500 g" count thousands. "1.500 kg" does not.
    grouped = factor <= 1 and regex.fullmatch(r"[1-9][0-9]{0,2}(?:[.,][0-9]{3})+", amount)
    whole, point, decimals = number(amount)[:20].rstrip(".").rpartition(".")
    value = Fraction(whole.replace(".", "") + ("" if grouped else point) + decimals)
    return f"{float(value * factor):.12g}{base}"
