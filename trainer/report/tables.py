"""The report's CSV files."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

from packlens.indexer.export import write_rows
from packlens.records import LEVELS
from packlens.search.evaluation.metrics import RECALLS
from packlens.trainer.report.figures import KINDS, LevelFigures, Probe, first_label


def write_tables(
    folder: Path, probes: Sequence[Probe], levels: Mapping[str, LevelFigures], losses: Sequence[float]
) -> None:
    per_level = [f"{level}{column}" for level in LEVELS for column in ("", "_found", "_rank", "_ap", "_visual_ap")]
    write_rows(
        folder / "queries.csv",
        ["image", "verdict", "words", *per_level, "kind", "box", "confidence"],
        map(_query_row, probes),
    )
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
        ["level", "truth", "found", "queries", "truth_title", "found_title"],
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
    row: list[object] = [outcome.query.name, outcome.result.verdict, words]
    for level in LEVELS:
        row += [getattr(outcome.query, level), first_label(outcome, level)]
        if level in outcome.ranks:
            precisions = outcome.rankings[level].precision, probe.visual[level].precision
            row.append(int(outcome.ranks[level]) if math.isfinite(outcome.ranks[level]) else None)
            row += [round(100 * precision, 2) for precision in precisions]
        else:
            row += [None] * 3
    return [
        *row,
        outcome.query.kind,
        " ".join(f"{edge:g}" for edge in outcome.query.box or ()),
        outcome.result.confidence,
    ]
