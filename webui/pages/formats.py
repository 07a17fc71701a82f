"""How templates write prices, times and links."""

from datetime import datetime
from decimal import Decimal
from typing import Any

from flask import Flask

from packlens.errors import CatalogError
from packlens.webui.settings import Shopfront
from packlens.webui.site import site
from packlens.webui.visibility import web_link


def money(price: Decimal, currency: str) -> str:
    """Never rounded: 1.5 reads 1.50, and 1.239 and 300 stay as they are."""
    whole, _, cents = f"{price:,f}".partition(".")
    amount = f"{whole}.{cents.rstrip('0'):0<2}" if cents else whole
    return f"{amount}\N{NO-BREAK SPACE}{currency}".strip()


def moment(stamp: str) -> str:
    return datetime.fromisoformat(stamp).strftime("%Y-%m-%d %H:%M UTC")


def _context() -> dict[str, Any]:
    try:
        return {"shopfront": site().settings.shopfront()}
    except CatalogError:  # The page that reports this needs a heading too.
        return {"shopfront": Shopfront()}


def add_formats(app: Flask) -> None:
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.jinja_env.filters.update(money=money, moment=moment, web_link=web_link, thousands="{:,}".format)
    app.context_processor(_context)
