"""How large a source may be. Each limit is well above a shop of a million products."""

from pathlib import Path

from packlens.errors import SourceError

MAX_TABLE_BYTES = 2_000_000_000
"""Of a table or feed, and of a workbook once unpacked."""

MAX_ROWS = 5_000_000
"""Rows of a table, items of a feed, or files and subfolders of a folder."""

MAX_COLUMNS = 2_000
MAX_CELL_CHARACTERS = 10_000_000

MAX_PACKING = 200
"""How many times a workbook may grow when unpacked. Real sheets grow 5 to 30 times."""


def enforce(path: Path | str, amount: int, limit: int, unit: str) -> None:
    """Refuse a source that is over a limit."""
    if amount > limit:
        raise SourceError(f"{path}: has more than {limit:,} {unit}. Split it into smaller sources.")
