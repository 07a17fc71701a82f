"""Product image search that reads the label."""

from typing import TYPE_CHECKING, Any

from packlens.errors import PacklensError
from packlens.records import Product

if TYPE_CHECKING:
    from packlens.catalog import Catalog

__all__ = ["Catalog", "PacklensError", "Product"]


def __getattr__(name: str) -> Any:
    """Imports the facade on first use, so that `packlens --help` loads nothing."""
    if name != "Catalog":
        raise AttributeError(f"module 'packlens' has no attribute {name!r}")
    from packlens.catalog import Catalog

    return Catalog
