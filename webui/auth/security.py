"""The login, the content security policy, CSRF protection and CORS. Only /manage has cookies."""

import re
from datetime import timedelta

from flask import Flask, Request, Response, request
from flask.sessions import SecureCookieSession, SecureCookieSessionInterface
from flask_cors.core import get_cors_options, set_cors_headers
from flask_login import LoginManager, UserMixin
from flask_talisman import Talisman
from flask_wtf import CSRFProtect

from packlens.webui.site import site

MANAGE = "/manage"

_LOCKED = {"default-src": "'none'", "base-uri": "'none'", "frame-ancestors": "'none'"}
_POLICY = _LOCKED | {
    "script-src": "'self'",
    "style-src": "'self'",
    "img-src": "'self' data: blob:",
    "connect-src": "'self'",
    "form-action": "'self'",
}
REPORT_POLICY = _LOCKED | {"style-src": "'unsafe-inline'", "img-src": "data:", "form-action": "'none'"}
"""For an evaluation's report, which has its styles and images inside it and no script."""


class Manager(UserMixin):
    id = "manager"


class _ManagerSessions(SecureCookieSessionInterface):
    def open_session(self, app: Flask, request: Request) -> SecureCookieSession | None:
        return super().open_session(app, request) if request.path.startswith(MANAGE) else self.session_class()

    def get_cookie_path(self, app: Flask) -> str:
        return request.script_root + MANAGE

    def get_cookie_secure(self, app: Flask) -> bool:
        return request.is_secure


def secure(app: Flask) -> None:
    app.session_interface = _ManagerSessions()
    app.config.update(
        SESSION_COOKIE_NAME="packlens",
        PERMANENT_SESSION_LIFETIME=timedelta(hours=12),
        WTF_CSRF_CHECK_DEFAULT=False,  # The manager's pages ask for the check, after the login's.
        WTF_CSRF_TIME_LIMIT=None,
    )
    CSRFProtect(app)
    # TLS is the proxy's, and so is the promise to keep using it.
    Talisman(
        app,
        force_https=False,
        strict_transport_security=False,
        frame_options="DENY",
        content_security_policy=_POLICY,
        referrer_policy="same-origin",
    )
    logins = LoginManager(app, add_context_processor=False)
    logins.login_view, logins.login_message, logins.session_protection = "account.log_in", None, None
    logins.user_loader(lambda _: Manager())

    @app.after_request
    def allow_listed_origins(response: Response) -> Response:
        if request.endpoint == "static":
            response.access_control_allow_origin = "*"
        if request.endpoint == "static" or request.path.startswith(MANAGE):
            return response
        if request.origin and (origins := site().settings.shopfront().origins):
            exactly = [re.compile(re.escape(origin) + r"\Z") for origin in origins]
            options = {"origins": exactly, "expose_headers": ["Retry-After"], "max_age": 600, "vary_header": False}
            set_cors_headers(response, get_cors_options(app, options))
        response.vary.add("Origin")
        return response
