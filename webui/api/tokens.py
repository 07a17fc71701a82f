"""The bearer tokens that writing needs."""

from apiflask import HTTPTokenAuth

from packlens.webui.site import site

tokens = HTTPTokenAuth(description="Make one with: packlens token NAME")


@tokens.verify_token
def _name_of(token: str) -> str | None:
    return site().credentials.token_name(token) if token else None
