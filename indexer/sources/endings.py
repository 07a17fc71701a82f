"""Tells from how a text table ends that the program which wrote it stopped early."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from packlens.errors import SourceError
from packlens.records import Ending

_ERROR_PAGE = re.compile(r'(?i)\s*(<[a-z!/?]|\{"|(php |fatal |parse |internal |server )*error\b|traceback|uncaught)')


@dataclass
class Tail:
    """Follows a table's rows. `error_page` is the row at which one begins that no whole row follows, or 0."""

    line_break: bool = False
    last_row: int = 0
    last_short_row: int = 0
    error_page: int = 0

    def follow(self, number: int, cells: Sequence[str], width: int) -> None:
        self.last_row = number
        if len(cells) < width:
            self.last_short_row = number
        if len(cells) == width:
            self.error_page = 0
        elif not self.error_page and _ERROR_PAGE.match(cells[0]):
            self.error_page = number

    @property
    def ending(self) -> Ending:
        return Ending(self.line_break, full_rows=not self.last_short_row)

    def require_whole(self, path: Path, last: Ending, fetched: bool) -> None:
        """Many tables lack the last line break or some rows' last cells, so each is held against its `last` run."""
        is_short = self.last_short_row == self.last_row
        if self.error_page:
            row, cause = self.error_page, "an error page begins here"
        elif is_short and (last.full_rows or (fetched and not self.line_break)):
            row, cause = self.last_row, "the last row lacks some cells, so the table seems cut off"
        elif last.line_break and not self.line_break:
            row, cause = (
                self.last_row,
                "the last row lacks the line break that it had before, so the table seems cut off",
            )
        else:
            return
        raise SourceError(f"{path}, row {row}: {cause}. Nothing was imported. If it is complete, use --whole.")
