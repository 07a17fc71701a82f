"""What every command shares: its catalog, its error line, its progress bar and its output."""

import contextlib
import errno
import functools
import io
import json
import os
import sys
from collections.abc import Callable, Iterator
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from packlens import records
from packlens.errors import ConfirmationError, PacklensError
from packlens.records import Progress

if TYPE_CHECKING:
    from packlens.catalog import Catalog

T = TypeVar("T")

_UNWRITABLE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EBADF, errno.EIO)


class Program(click.Group):
    """Works with whatever standard streams it is given, or says in one line that it cannot."""

    def main(self, *arguments: Any, **options: Any) -> Any:
        for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
            if getattr(sys, name) is None:  # Closed, as by `>&-`.
                setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # A code page lacks most titles' letters.
        try:
            return super().main(*arguments, **options)
        except OSError as error:
            if error.errno not in _UNWRITABLE or error.filename:
                raise
            # Or else Python fails again at its exit, on what is still in the buffer.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(f"Error: The output could not be written: {error.strerror}.")


def command(name: str, default_catalog: str = "catalog") -> Callable[[Callable[..., None]], click.Command]:
    """A command whose function takes the `catalog` and `as_json`. A `PacklensError` ends it with one line."""

    def decorate(function: Callable[..., None]) -> click.Command:
        @click.command(name)
        @click.option(
            "--catalog",
            "location",
            default=default_catalog,
            envvar="PACKLENS_CATALOG" if default_catalog == "catalog" else None,
            show_default=True,
            metavar="DIR",
            help="The catalog's folder, or a PostgreSQL URL.",
        )
        @click.option("--json", "as_json", is_flag=True, help="Print JSON alone on standard output.")
        @functools.wraps(function)
        def run(location: str, **options: Any) -> None:
            try:
                with _catalog(location) as catalog:
                    function(catalog=catalog, **options)
            except PacklensError as error:
                raise click.ClickException(printable(str(error))) from error

        return run

    return decorate


def _catalog(location: str) -> "Catalog":
    from packlens.catalog import Catalog

    # Not `Catalog.open`, which refuses a damaged database before `restore` could replace it.
    return Catalog(location)


def pairs(*names: str, metavar: str, help: str) -> Callable[[T], T]:
    """An option given any number of times as NAME=VALUE, which arrives as a dict."""

    def parse(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
        if not all("=" in value[1:] for value in values):
            raise click.BadParameter(f"write it as {metavar}")
        return dict(value.split("=", 1) for value in values)

    return click.option(*names, multiple=True, callback=parse, metavar=metavar, help=help)  # type: ignore[return-value]


def price(text: str) -> Decimal:
    """The type of an option that takes a price."""
    from packlens.indexer.sources.prices import parse_price

    amount = parse_price(text)[0]
    if amount is None:
        raise ValueError("give a number")
    return amount


columns_option = pairs("--column", "columns", metavar="FIELD=HEADER", help="The table's header for a field.")
folders_option = click.option(
    "--folders", type=click.Choice(["category", "product"]), help="What a single level of subfolders names."
)
yes_option = click.option("--yes", is_flag=True, help="Do not ask before withdrawing or replacing many products.")


def confirming(action: Callable[[bool], T], yes: bool) -> T:
    """Run an action that takes `confirmed`, and ask where it needs that."""
    try:
        return action(yes)
    except ConfirmationError as error:
        if not sys.stdin.isatty():
            raise ConfirmationError(f"{error} Nothing was changed. To go ahead, add --yes.") from error
        click.confirm(f"{error} Go ahead?", abort=True, err=True)
        return action(True)


@contextlib.contextmanager
def progress_bar() -> Iterator[Progress]:
    """Shows each stage with its rate and the time left. In a log it writes a line every half minute."""
    from tqdm import tqdm

    bars: dict[str, tqdm] = {}
    pace = {} if sys.stderr.isatty() else {"mininterval": 30, "maxinterval": 60, "delay": 2}

    def close() -> None:
        while bars:
            bars.popitem()[1].close()

    def show(stage: str, done: int, total: int) -> None:
        if stage not in bars:
            close()
            bars[stage] = tqdm(desc=stage, total=total, unit="", smoothing=0.05, **pace)
        bars[stage].update(done - bars[stage].n)
        if done == total:
            close()

    try:
        yield show
    finally:
        close()


def printable(text: str) -> str:
    """Text from a table or a label, without the control codes that a terminal would obey."""
    return "".join(letter if letter.isprintable() or letter == "\n" else " " for letter in text)


def say(*lines: str, err: bool = False) -> None:
    for line in lines:
        click.echo(printable(line), err=err)


def present(as_json: bool, value: Any, *lines: str) -> None:
    if as_json:
        click.echo(json.dumps(records.as_json(value)))
    else:
        say(*lines)
