"""The manager's password and the API's tokens. Only their hashes are stored."""

import hashlib
import hmac
import re
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

from werkzeug.security import check_password_hash, generate_password_hash

from packlens.errors import InvalidError, NotFoundError
from packlens.indexer.store.settings import Settings

MIN_PASSWORD = 10

Limit = Literal["read", "stock"]


@dataclass(frozen=True)
class Token:
    """One without a `limit` may do everything. With "stock" it may set prices and stock, and reads as a shopper."""

    name: str
    created: str
    limit: Limit | None


class Credentials:
    """A `one_off` password works beside the stored one, and is stored nowhere."""

    def __init__(self, settings: Settings, one_off: str | None = None) -> None:
        self._settings = settings
        self._one_off = generate_password_hash(one_off) if one_off else None
        self._own_key = secrets.token_hex(32)

    def has_password(self) -> bool:
        return bool(self._hashes())

    def accepts_password(self, password: str) -> bool:
        return any(check_password_hash(hashed, password) for hashed in self._hashes())

    def set_password(self, password: str) -> None:
        """This also ends every login, because their cookies were signed with the old key."""
        if len(password) < MIN_PASSWORD:
            raise InvalidError(f"Choose a password of at least {MIN_PASSWORD} characters.")
        self._settings.put("login", {"hash": generate_password_hash(password), "key": secrets.token_hex(32)})

    def session_key(self) -> str:
        stored = self._settings.get("login")
        return stored["key"] if stored and not self._one_off else self._own_key + (stored["key"] if stored else "")

    def tokens(self) -> dict[str, Token]:
        """By their names."""
        return {name: _token(name, entry) for name, entry in (self._settings.get("tokens") or {}).items()}

    def make_token(self, name: str, limit: Limit | None = None) -> str:
        """A new token. It cannot be shown again."""
        if not re.fullmatch(r"\w[\w .-]{0,59}", name):
            raise InvalidError("Name the token with up to 60 letters, digits, spaces, dots or hyphens.")
        token = "pl_" + secrets.token_urlsafe(32)

        def added(tokens: dict[str, Any] | None) -> dict[str, Any]:
            if name in (tokens or {}):
                raise InvalidError(f"There is already a token named {name!r}. Revoke it, or choose another name.")
            created = datetime.now(UTC).isoformat(timespec="seconds")
            return (tokens or {}) | {name: {"hash": _digest(token), "created": created, "limit": limit}}

        self._settings.change("tokens", added)
        return token

    def revoke_token(self, name: str) -> None:
        if name not in self.tokens():
            raise NotFoundError(f"There is no token named {name!r}.")
        self._settings.change("tokens", lambda tokens: {key: tokens[key] for key in tokens if key != name})

    def token(self, secret: str) -> Token | None:
        """None for one that is not valid."""
        stored, digest = (self._settings.get("tokens") or {}).items(), _digest(secret)
        return next((_token(name, entry) for name, entry in stored if hmac.compare_digest(entry["hash"], digest)), None)

    def _hashes(self) -> list[str]:
        stored = self._settings.get("login")
        return [hashed for hashed in (self._one_off, stored and stored["hash"]) if hashed]


def _token(name: str, entry: dict[str, Any]) -> Token:
    return Token(name, entry["created"], entry.get("limit"))


def _digest(token: str) -> str:
    # A token is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(token.encode()).hexdigest()
