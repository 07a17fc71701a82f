"""`serve` and `demo`, and the commands for the site's credentials."""

import json
import secrets
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from packlens.cli import common, imports, model
from packlens.cli.evaluation import summary
from packlens.errors import InvalidError
from packlens.webui.options import MEGABYTE, Options

if TYPE_CHECKING:
    from packlens.catalog import Catalog
    from packlens.webui.auth.credentials import Credentials, Limit

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_SAMPLES = 6
_SAMPLE_TYPES = (".jpg", ".jpeg", ".png", ".webp")


def _address_options(function: Callable[..., None]) -> Callable[..., None]:
    host = click.option("--host", default=Options.host, show_default=True, help="0.0.0.0 listens on every network.")
    port = click.option("--port", default=Options.port, type=click.IntRange(0, 65535), show_default=True)
    return host(port(function))


def _serve(catalog: "Catalog", as_json: bool, **options: Any) -> None:
    from packlens.webui.server import Server

    location = click.get_current_context().params["location"]
    server = Server(catalog, Options(location=location, **options))
    catalog.warm_up()
    lines = [f"Serving {catalog.name} at {server.url}/ (Ctrl-C stops it)."]
    if server.site.is_empty():
        lines.append("The catalog is empty. Fill it on the site, or with: packlens index SOURCE")
    if one_off := options.get("one_off_password"):
        lines.append(f"Manage it at {server.url}/manage/ with the password {one_off} (good for this run only).")
    elif not server.site.credentials.has_password():
        lines.append("To manage it on the site, first set a password with: packlens password")
    common.say(*lines, err=as_json)
    if as_json:
        click.echo(json.dumps({"url": server.url + "/"}))
    server.run()


@common.command("serve")
@_address_options
@click.option("--prefix", default="", metavar="PATH", help="The path under which a proxy shows the site.")
@click.option("--proxy", metavar="ADDRESS", help="The proxy whose X-Forwarded headers are believed.")
@click.option("--workers", default=Options.workers, type=click.IntRange(1, 64), help="Searches that run at once.")
@click.option(
    "--queue", default=Options.queue, type=click.IntRange(0, 200), show_default=True, help="Searches that may wait."
)
@click.option(
    "--search-limit",
    default=Options.search_limit,
    type=click.IntRange(0),
    show_default=True,
    help="Searches a minute for each client without a token. 0 allows any number.",
)
@click.option("--translations", type=_FOLDER, help="A folder of the shop's own LANGUAGE.po files.")
@click.option(
    "--max-upload",
    default=Options.max_upload // MEGABYTE,
    type=click.IntRange(1),
    show_default=True,
    metavar="MB",
    help="The largest table or zip that a manager may upload.",
)
@click.option("--samples", type=_FOLDER, help="A folder of photos for shoppers to try.")
def serve(catalog: "Catalog", as_json: bool, max_upload: int, samples: Path | None, **options: Any) -> None:
    """Run the site and its HTTP API."""
    photos = sorted(path for path in samples.iterdir() if path.suffix.lower() in _SAMPLE_TYPES) if samples else []
    _serve(catalog, as_json, max_upload=max_upload * MEGABYTE, samples=tuple(photos[:_SAMPLES]), **options)


@common.command("demo", default_catalog="packlens-demo")
@click.option("--no-serve", is_flag=True, help="Stop after the evaluation.")
@_address_options
def demo(catalog: "Catalog", as_json: bool, no_serve: bool, **address: Any) -> None:
    """Draw a sample shop, then index, train, evaluate and serve it."""
    from packlens.demo import SOURCE, draw_shop

    if set(catalog.status().sources) - {SOURCE}:
        raise InvalidError(f"{catalog.name} holds other products. Give the demo a folder of its own.")
    shop = draw_shop(catalog.folder / "sample-shop")
    with common.progress_bar() as progress:
        imported = catalog.index(shop.products, name=SOURCE, progress=progress)
        common.say(*imports.summary(imported), err=True)
        common.say(*model.summary(catalog.train(progress=progress)), err=True)
        evaluation = catalog.evaluate(shop.queries, progress=progress)
    common.present(
        as_json,
        evaluation.to_json(),
        "On drawings, which are easier than photos:",
        *summary(evaluation),
    )
    if not no_serve:
        samples = shop.photos[:: len(shop.photos) // _SAMPLES][:_SAMPLES]
        _serve(catalog, as_json, samples=samples, one_off_password=secrets.token_urlsafe(12), **address)


def _credentials(catalog: "Catalog") -> "Credentials":
    from packlens.webui.auth.credentials import Credentials

    return Credentials(catalog.settings)


@common.command("password")
def password(catalog: "Catalog", as_json: bool) -> None:
    """Set the password of the site's manager, and end every login. It asks, or reads a line from a pipe."""
    if sys.stdin.isatty():
        chosen = click.prompt("New password", hide_input=True, confirmation_prompt=True, err=True)
    else:
        chosen = sys.stdin.readline().rstrip("\r\n")
    _credentials(catalog).set_password(chosen)
    common.present(as_json, {"password": "set"}, "The password is set. Log in under /manage/ on the site.")


@common.command("token")
@click.argument("name", required=False)
@click.option("--revoke", is_flag=True, help="End the token of this name.")
@click.option("--limit", type=click.Choice(["read", "stock"]), help="Only to read, or only to set prices and stock.")
def token(catalog: "Catalog", as_json: bool, name: str | None, revoke: bool, limit: "Limit | None") -> None:
    """Make an API token, which is shown once. Without a name, list the tokens."""
    credentials = _credentials(catalog)
    if name is None:
        if revoke:
            raise click.UsageError("Give the name of the token to revoke.")
        tokens = credentials.tokens().values()
        lines = [f"{each.created}  {each.limit or 'all':5}  {each.name}" for each in tokens]
        common.present(as_json, {each.name: each.created for each in tokens}, *lines or ["No tokens."])
    elif revoke:
        credentials.revoke_token(name)
        common.present(as_json, {"name": name, "revoked": True}, f"Revoked {name}.")
    else:
        made = credentials.make_token(name, limit)
        common.present(as_json, {"name": name, "token": made, "limit": limit}, made)
