"""Writes the report: the page, and the files beside it."""

import base64
import json
import math
from collections.abc import Sequence
from pathlib import Path

import jinja2
import numpy as np

from packlens import photos
from packlens.errors import InvalidError
from packlens.indexer.ingest.fetch import Fetcher
from packlens.indexer.store import gallery, models, products
from packlens.indexer.store.database import Connection
from packlens.records import as_json
from packlens.search.evaluation import query_photos
from packlens.search.evaluation.answers import QUESTIONS
from packlens.search.evaluation.labels import is_right
from packlens.search.evaluation.metrics import RECALLS
from packlens.search.evaluation.outcomes import Outcome, rankings_without_words
from packlens.search.evaluation.scores import Evaluation
from packlens.search.snapshot import Snapshot
from packlens.trainer.report.figures import Probe, figures, mistakes
from packlens.trainer.report.tables import write_tables

_WORST, _WORDED = 12, 6  # Queries shown with their photos.
_CURVE_POINTS = 300


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InvalidError(f"The report's folder {folder} cannot be made: {error.strerror}.") from error


def write_report(
    folder: Path,
    evaluation: Evaluation,
    note: str,
    snapshot: Snapshot,
    fetcher: Fetcher,
) -> None:
    """`note` says where the queries came from, if they were not given."""
    probes = list(map(Probe, evaluation.outcomes, rankings_without_words(snapshot, evaluation.outcomes)))
    stock = _Stock(snapshot.connection)
    levels, training = figures(probes, stock.title), models.training_record(snapshot.connection, snapshot.model.record)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("packlens.trainer"), autoescape=True, undefined=jinja2.StrictUndefined
    )
    templates.filters |= {"data_uri": _data_uri, "points": _points}
    misses = list(filter(_is_miss, evaluation.outcomes))
    worded = [outcome for outcome in evaluation.outcomes if outcome.result.words]
    page = templates.get_template("report.html").render(
        evaluation=evaluation,
        note=note,
        levels=levels,
        losses=_thinned(training.get("losses", [])),
        steps=len(training.get("losses", [])),
        validation=training.get("validation", {}),
        misses=len(misses),
        worst=sorted(misses or evaluation.outcomes, key=_badness, reverse=True)[:_WORST],
        worded=worded[:: math.ceil(len(worded) / _WORDED) or 1],
        photo_of=lambda outcome: next(query_photos.decoded([outcome.query], fetcher))[1],
        stock=stock,
        is_right=is_right,
        mistakes={level: mistakes(evaluation.outcomes, level) for level in levels},
    )
    facts = evaluation.to_json() | {"levels": as_json(levels), "recalls": RECALLS.round(2).tolist()}
    write_tables(folder, probes, levels, training.get("losses", []))
    try:
        (folder / "report.json").write_text(json.dumps(facts | {"training": training}))
        (folder / "index.html").write_text(page, encoding="utf-8", errors="replace")
    except OSError as error:
        raise InvalidError(f"{error.filename}: cannot be written: {error.strerror}.") from error


class _Stock:
    """The catalog's titles and photos, for the manager's eyes."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def title(self, ids: Sequence[str]) -> str:
        return next((stored.product.title for stored in self._products(ids)), "")

    def photo(self, ids: Sequence[str], digest: str = "") -> photos.Photo | None:
        """The one with this hash, or else the first of these products."""
        own = gallery.photos_of(self._connection, [stored.key for stored in self._products(ids)[:1]])
        digest = digest or next((its[0].hash for its in own.values()), "")
        return photos.decode(gallery.image(self._connection, digest)) if digest else None

    def _products(self, ids: Sequence[str]) -> list[products.StoredProduct]:
        found = products.by_ids(self._connection, ids)
        return [found[name] for name in ids if name in found]


def _is_miss(outcome: Outcome) -> bool:
    return _badness(outcome)[:2] > (False, 1)


def _badness(outcome: Outcome) -> tuple[bool, float, float]:
    """A wrong match is worst. A label that the catalog lacks is no fault of the search."""
    levels = outcome.ranks.keys() - outcome.lacking
    misled = "product" not in outcome.lacking and all(QUESTIONS["wrong_match"].ask([outcome]) or [False])
    rank = max((outcome.ranks[level] for level in levels), default=1)
    return misled, rank, -min((outcome.rankings[level].precision for level in levels), default=1)


def _data_uri(photo: photos.Photo, side: int) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(photos.to_jpeg(photo.pixels, side)).decode()


def _thinned(values: Sequence[float]) -> list[float]:
    return [float(run.mean()) for run in np.array_split(values, min(len(values), _CURVE_POINTS))] if values else []


def _points(values: Sequence[float], top: float, width: int, height: int) -> str:
    """An SVG polyline of evenly spaced values, on an axis from 0 to `top`."""
    places = enumerate(values, 1)
    return " ".join(f"{width * n / len(values):.1f},{height * (1 - value / (top or 1)):.1f}" for n, value in places)
