"""What the index keeps of each photo's product, and the filters over that."""

import functools
import math
from collections.abc import Mapping
from datetime import datetime
from typing import Any

import numpy as np

from packlens.indexer.store import overview, products
from packlens.indexer.store.database import Connection
from packlens.indexer.store.descriptors import Block
from packlens.records import AMOUNTS, MOMENTS, PRICING, Filters

_NAMES = ("category", "brand", "currency")
COLUMNS = {
    "product": np.int32,
    "sold_out": np.bool_,
    **dict.fromkeys(("family", *_NAMES), np.int64),
    **dict.fromkeys(PRICING, np.float64),
}
Columns = Mapping[str, np.ndarray]
"""An array for each of `COLUMNS`, indexed by photo key. A missing price or time is NaN."""


def of_block(block: Block) -> dict[str, list[Any]]:
    given = block.columns
    return {
        "product": list(given["product"]),
        "sold_out": [in_stock is False for in_stock in given["in_stock"]],
        "family": list(map(products.family, given["product"], given["source"], given["group"])),
        **{name: list(map(_code, given[name])) for name in _NAMES},
        **{name: [float(text or math.nan) for text in given[name]] for name in AMOUNTS},
        **{name: [_seconds(text) if text else math.nan for text in given[name]] for name in MOMENTS},
    }


def passing(connection: Connection, columns: Columns, filters: Filters, now: float) -> np.ndarray:
    """A mask over the photo keys."""
    mask = columns["product"] > 0
    if filters.min_price is not None or filters.max_price is not None or filters.currency:
        mask &= _priced(columns, mask, filters, now)
    if filters.category:
        below = [name for name in overview.categories(connection) if products.within(name, filters.category)]
        mask &= np.isin(columns["category"], list(map(_code, below)))
    if filters.brand:
        mask &= np.isin(columns["brand"], list(map(_code, filters.brand)))
    if filters.in_stock is not None:
        mask &= columns["sold_out"] != filters.in_stock
    for name, values in filters.attributes.items():
        mask &= np.isin(columns["product"], products.with_attribute(connection, name, values))
    return mask


def next_price_change(columns: Columns, now: float) -> float:
    """When a sale next begins or ends."""
    return min(float(columns[name][columns[name] >= now].min(initial=math.inf)) for name in MOMENTS)


def _priced(columns: Columns, present: np.ndarray, filters: Filters, now: float) -> np.ndarray:
    """As `Product.prices`, for all at once. A price without a currency is in the catalog's commonest."""
    running = ~(columns["sale_start"] > now) & ~(columns["sale_end"] < now)
    price = np.where(running, np.fmin(columns["price"], columns["sale_price"]), columns["price"])
    stated = columns["currency"] != _code("")
    codes, first, counts = np.unique(
        columns["currency"][present & stated & ~np.isnan(price)], return_index=True, return_counts=True
    )
    wanted = _code(filters.currency)
    commonest = codes[np.lexsort((first, -counts))[0]] if len(codes) else wanted
    mask = np.where(stated, columns["currency"], commonest) == (wanted if filters.currency else commonest)
    if filters.min_price is not None:
        mask &= price >= float(filters.min_price)
    if filters.max_price is not None:
        mask &= price <= float(filters.max_price)
    return mask


def _seconds(moment: str) -> float:
    return datetime.fromisoformat(moment).timestamp()


@functools.lru_cache(maxsize=4096)
def _code(name: str) -> int:
    return products.code(products.folded(name))
