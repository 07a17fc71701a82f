"""How templates write prices, times and links."""

import re
import secrets
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any
from urllib.parse import urlencode

from babel.numbers import is_currency, parse_pattern
from flask import Flask, request
from flask_babel import get_locale

from packlens.errors import CatalogError
from packlens.webui.settings import Shopfront
from packlens.webui.site import site
from packlens.webui.visibility import web_link


def money(price: Decimal, currency: str) -> str:
    """As the shopper's locale writes it, and never rounded. A price in no known currency gains no decimals."""
    locale, known = get_locale(), is_currency(currency)
    pattern = parse_pattern(locale.currency_formats["standard"].pattern)
    if not known and "." not in f"{price:f}":
        pattern.frac_prec = (0, 0)
    written = pattern.apply(price, locale, currency, currency_digits=known, decimal_quantization=False)
    # Babel leaves out the space that CLDR puts between letters and digits.
    return re.sub(r"(?<=[^\W\d])(?=\d)", "\N{NO-BREAK SPACE}", written).strip()


def this_page(**changes: Any) -> str:
    """The current address with other values for some fields. None drops one."""
    values = request.args.to_dict(flat=False) | changes
    return "?" + urlencode({name: value for name, value in values.items() if value is not None}, doseq=True)


def moment(stamp: str) -> str:
    return datetime.fromisoformat(stamp).astimezone(UTC).strftime("%Y-%m-%d %H:%M UTC")


def _context() -> dict[str, Any]:
    try:
        return {"shopfront": site().settings.shopfront()}
    except CatalogError:  # The page that reports this needs a heading too.
        return {"shopfront": Shopfront()}


def add_formats(app: Flask) -> None:
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.jinja_env.filters.update(money=money, moment=moment, web_link=web_link, thousands="{:,}".format)
    app.jinja_env.globals.update(this_page=this_page, once=secrets.token_urlsafe)
    app.context_processor(_context)
