"""Writes the report's files."""

import base64
import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import jinja2
import numpy as np

from packlens import photos
from packlens.errors import InvalidError
from packlens.indexer.export import write_rows
from packlens.indexer.ingest.fetch import Fetcher
from packlens.indexer.store import gallery, models
from packlens.records import LEVELS, as_json
from packlens.search.evaluation import query_photos
from packlens.search.evaluation.metrics import RECALLS
from packlens.search.evaluation.outcomes import Outcome, rankings_without_words
from packlens.search.evaluation.scores import Evaluation
from packlens.search.snapshot import Snapshot
from packlens.trainer.report.figures import KINDS, LevelFigures, Probe, figures, first_label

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
    levels, training = figures(probes), models.training_record(snapshot.connection, snapshot.model.record)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("packlens.trainer"), autoescape=True, undefined=jinja2.StrictUndefined
    )
    templates.filters |= {"data_uri": _data_uri, "points": _points}
    misses = [outcome for outcome in evaluation.outcomes if max(outcome.ranks.values(), default=1) > 1]
    worded = [outcome for outcome in evaluation.outcomes if outcome.result.words]
    page = templates.get_template("report.html").render(
        evaluation=evaluation,
        note=note,
        model=snapshot.model.record,
        levels=levels,
        losses=_thinned(training.get("losses", [])),
        steps=len(training.get("losses", [])),
        validation=training.get("validation", {}),
        misses=len(misses),
        worst=sorted(misses or evaluation.outcomes, key=_badness, reverse=True)[:_WORST],
        worded=worded[:: math.ceil(len(worded) / _WORDED) or 1],
        photo_of=lambda outcome: next(query_photos.decoded([outcome.query], fetcher))[1],
        stored=lambda digest: photos.decode(gallery.image(snapshot.connection, digest)),
    )
    facts = evaluation.to_json() | {"levels": as_json(levels), "recalls": RECALLS.round(2).tolist()}
    _write_tables(folder, probes, levels, training.get("losses", []))
    try:
        (folder / "report.json").write_text(json.dumps(facts | {"training": training}))
        (folder / "index.html").write_text(page, encoding="utf-8", errors="replace")
    except OSError as error:
        raise InvalidError(f"{error.filename}: cannot be written: {error.strerror}.") from error


def _write_tables(
    folder: Path, probes: Sequence[Probe], levels: Mapping[str, LevelFigures], losses: Sequence[float]
) -> None:
    per_level = [f"{level}{column}" for level in LEVELS for column in ("", "_found", "_rank", "_ap", "_visual_ap")]
    write_rows(folder / "queries.csv", ["image", "verdict", "words", *per_level], map(_query_row, probes))
    write_rows(
        folder / "classes.csv",
        ["level", "class", "queries", "top1", "ap", "ap_low", "ap_high", "visual_ap"],
        (
            [level, group.name, group.queries, group.top1.value, *vars(group.map).values(), group.visual_map.value]
            for level, found in levels.items()
            for group in found.classes
        ),
    )
    write_rows(
        folder / "confusions.csv",
        ["level", "truth", "found", "queries"],
        ([level, *vars(pair).values()] for level, found in levels.items() for pair in found.confusions),
    )
    write_rows(
        folder / "precision-recall.csv",
        ["level", "recall", *KINDS],
        (
            [level, round(100 * recall), *precisions]
            for level, found in levels.items()
            for recall, *precisions in zip(RECALLS, *found.groups[0].curves.values(), strict=True)
        ),
    )
    write_rows(folder / "training.csv", ["step", "loss"], enumerate(losses, 1))


def _query_row(probe: Probe) -> list[object]:
    outcome = probe.outcome
    words = " ".join(word.text for word in outcome.result.words)
    row: list[object] = [outcome.query.link.location, outcome.result.verdict, words]
    for level in LEVELS:
        row += [getattr(outcome.query, level), first_label(outcome, level)]
        if level in outcome.ranks:
            precisions = outcome.rankings[level].precision, probe.visual[level].precision
            row.append(int(outcome.ranks[level]) if math.isfinite(outcome.ranks[level]) else None)
            row += [round(100 * precision, 2) for precision in precisions]
        else:
            row += [None] * 3
    return row


def _badness(outcome: Outcome) -> tuple[float, float]:
    return max(outcome.ranks.values(), default=1), -min((r.precision for r in outcome.rankings.values()), default=1)


def _data_uri(photo: photos.Photo, side: int) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(photos.to_jpeg(photo.pixels, side)).decode()


def _thinned(values: Sequence[float]) -> list[float]:
    return [float(run.mean()) for run in np.array_split(values, min(len(values), _CURVE_POINTS))] if values else []


def _points(values: Sequence[float], top: float, width: int, height: int) -> str:
    """An SVG polyline of evenly spaced values, on an axis from 0 to `top`."""
    places = enumerate(values, 1)
    return " ".join(f"{width * n / len(values):.1f},{height * (1 - value / (top or 1)):.1f}" for n, value in places)
