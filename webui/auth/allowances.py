"""How much a client may send, and how often it may search."""

import contextlib
import ipaddress
from dataclasses import dataclass
from typing import Any

from flask import Flask, request
from flask_babel import _
from flask_limiter import Limiter
from flask_login import current_user

from packlens.errors import CatalogError
from packlens.webui.auth.tokens import bearer
from packlens.webui.lanes import busy
from packlens.webui.site import site

SMALL_BODY = 512 * 1024  # Waitress keeps a body of this size in memory.
UNREAD = "PACKLENS_UNREAD"
"""The header that marks a request whose body the server did not take."""

_LOGIN_ATTEMPTS = "10 per minute; 60 per hour"
_NOTES = "20 per hour"
_PASSWORD_CHECKS = ("account.log_in", "account.change_password")
_SEARCHES = ("api_search.search_photo", "api_search.search_words", "results.search", "results.regions")
_FEEDBACK = ("api_feedback.send_feedback",)
_LISTING = "api_products.list_products"  # With words, it is a search too.
_PUBLIC_PHOTOS = _SEARCHES + _FEEDBACK
_UPLOADS = ("api_jobs.start_job", "jobs.start")


@dataclass(frozen=True)
class Allowance:
    """The largest body in bytes, and whether anyone may send that much."""

    size: int
    public: bool


def allowance() -> Allowance:
    """That of the current request, from its headers alone."""
    options = site().options
    if request.endpoint in _PUBLIC_PHOTOS:
        return Allowance(options.max_photo, True)
    with contextlib.suppress(CatalogError):  # The route reports it.
        if current_user.is_authenticated or ((token := bearer()) and not token.limit):
            return Allowance(options.max_upload if request.endpoint in _UPLOADS else options.max_photo, False)
    return Allowance(SMALL_BODY, True)


def limit(app: Flask, searches_a_minute: int) -> None:
    """Call this once the routes are registered."""
    app.before_request(_limit_body)
    limiter = Limiter(_client, app=app, storage_uri="memory://", headers_enabled=True, strategy="moving-window")
    # The throttled views hold their limiter only weakly.
    app.extensions["packlens.limiter"] = limiter
    logins = limiter.limit(_LOGIN_ATTEMPTS, methods=["POST"], error_message="Too many attempts. Wait a while.")
    searches = limiter.shared_limit(
        f"{searches_a_minute} per minute",
        scope="searches",
        exempt_when=lambda: _is_exempt() or (request.endpoint == _LISTING and not request.args.get("text")),
        error_message=lambda: _("That is too many searches at once. Wait a minute."),
    )
    notes = limiter.limit(_NOTES, exempt_when=_is_exempt, error_message="That is enough feedback for now.")
    throttled: Any
    for throttled, endpoints in (
        (logins, _PASSWORD_CHECKS),
        (notes, _FEEDBACK),
        (searches, (*_SEARCHES, _LISTING) if searches_a_minute else ()),
    ):
        for endpoint in endpoints:
            app.view_functions[endpoint] = throttled(app.view_functions[endpoint])


def _limit_body() -> None:
    unread = f"HTTP_{UNREAD}" in request.environ
    if unread or request.method in ("POST", "PATCH"):
        request.max_content_length = size = allowance().size
        if unread and (request.content_length or 0) <= size:
            raise busy()


def _address() -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        address = ipaddress.ip_address(request.remote_addr or "")
    except ValueError:  # A Unix socket, say.
        return None
    return getattr(address, "ipv4_mapped", None) or address


def _client() -> str:
    """One IPv6 client has a whole /64 to choose from."""
    address = _address()
    return str(ipaddress.IPv6Network((int(address), 64), strict=False) if address and address.version == 6 else address)


def _is_exempt() -> bool:
    """A program with a token, or an address that may stand for every visitor."""
    address = _address()
    return not address or address.is_loopback or str(address) == site().options.proxy or bearer() is not None
