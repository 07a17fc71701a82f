"""The API's bearer tokens, and what each may do."""

from apiflask import HTTPTokenAuth
from flask import request

from packlens.webui.auth.credentials import Token
from packlens.webui.site import site

READ, STOCK, WRITE = "read", "stock", "write"
_RIGHTS = {None: [READ, STOCK, WRITE], "read": [READ], "stock": [STOCK]}

tokens = HTTPTokenAuth(description="Make one under Settings, or with: packlens token NAME")


def bearer() -> Token | None:
    """The current request's token, if it is valid."""
    given = request.authorization
    return _verified(given.token or "") if given and given.type == "bearer" else None


@tokens.get_user_roles
def rights(token: Token) -> list[str]:
    return _RIGHTS[token.limit]


@tokens.verify_token
def _verified(secret: str) -> Token | None:
    return site().credentials.token(secret) if secret else None
