"""Mistakes that a user can mend. Each message says what to do; any other exception is a bug of ours."""

import importlib
from types import ModuleType


class PacklensError(Exception):
    """Base of every error that packlens raises on purpose."""


class PhotoError(PacklensError):
    """A photo cannot be fetched or decoded."""


class SourceError(PacklensError):
    """A folder, table or feed cannot be used as a whole."""


class CatalogError(PacklensError):
    """The catalog is missing, empty, damaged, too new or cannot be written."""


class BusyError(CatalogError):
    """Another writer holds the catalog."""


class NotFoundError(PacklensError):
    """The catalog has no such product, photo or model."""


class ModelError(PacklensError):
    """A backbone, reader, vector file or checkpoint cannot be loaded."""


class InvalidError(PacklensError):
    """A query, product or option makes no sense as given."""


class ConfirmationError(PacklensError):
    """The action may well be a mistake, and was not confirmed."""


class StaleError(PacklensError):
    """The catalog has changed since the preview or the page that an action was chosen on."""


class LimitError(PacklensError):
    """Too much of something was sent. Later there may be room."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or name the command that installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise PacklensError(
            f"This needs the '{extra}' extra. In the packlens checkout, run: pip install '.[{extra}]'"
        ) from error
