"""What each kind of job does, and the result that it records."""

import dataclasses
from pathlib import Path
from typing import Any

from packlens.catalog import Catalog
from packlens.indexer.store.models import State
from packlens.records import Progress, as_json
from packlens.webui.jobs.records import Task
from packlens.webui.jobs.uploads import Upload

ROWS_FILE = "rows.csv"
_SHOWN_ROWS = 100
_COUNTS = ("kind", "added", "changed", "unchanged", "removed", "failed", "unlisted")
_NEWS_FIRST = ("failed", "removed", "changed", "added", "unchanged")


def report_folder(job_folder: Path, model: str) -> Path:
    return job_folder / f"report-{model}"


def perform(catalog: Catalog, task: Task, folder: Path, progress: Progress) -> dict[str, Any]:
    match task.kind:
        case "import":
            return _import(catalog, task, folder, progress)
        case "evaluate":
            return _evaluate(catalog, task, folder, progress)
        case "train":
            return as_json(catalog.train(keep=task.keep, progress=progress))
        case "reindex":
            catalog.reindex(backbone=task.backbone, reader=task.reader, keep=task.keep, progress=progress)
        case "keep" | "rollback":
            catalog.use_model("candidate" if task.kind == "keep" else "previous", progress=progress)
    return {}


def _reading(task: Task, upload: Upload) -> dict[str, Any]:
    return {"columns": task.columns, "folders": task.folders, "confine": upload.folder}


def _import(catalog: Catalog, task: Task, folder: Path, progress: Progress) -> dict[str, Any]:
    upload = Upload(folder, task.file)
    report = catalog.index(
        upload.source(progress),
        name=task.source,
        prune=task.prune,
        # A preview shows a large removal instead of stopping at it.
        confirmed=task.confirmed or task.preview,
        dry_run=task.preview,
        progress=progress,
        **_reading(task, upload),
    )
    rows = tuple(dataclasses.replace(row, cause=upload.plain(row.cause)) for row in report.rows)
    dataclasses.replace(report, rows=rows).write_csv(folder / ROWS_FILE)
    news = sorted(rows, key=lambda row: _NEWS_FIRST.index(row.status))
    shown = [dataclasses.asdict(row) for row in news[:_SHOWN_ROWS]]
    return {name: getattr(report, name) for name in _COUNTS} | {"rows": shown, "row_count": len(rows)}


def _evaluate(catalog: Catalog, task: Task, folder: Path, progress: Progress) -> dict[str, Any]:
    """The live model beside the candidate or, without one, the previous model. Without an upload, a holdout."""
    catalog.require_products()
    models = catalog.status().models
    if not task.file:
        held = catalog.evaluate(holdout=True, report=report_folder(folder, "holdout"), progress=progress)
        return {"models": {"holdout": held.to_json()}}
    upload = Upload(folder, task.file)
    queries, results = upload.source(progress), {}
    rivals: list[State] = ["candidate", "previous"]
    compared: list[State] = ["live", *[state for state in rivals if state in models][:1]]
    for state in compared:

        def report_progress(stage: str, done: int, total: int, state: str = state) -> None:
            progress(f"{stage} ({state} model)", done, total)

        evaluation = catalog.evaluate(
            queries,
            model=state,
            report=report_folder(folder, state),
            progress=report_progress,
            **_reading(task, upload),
        )
        results[state] = evaluation.to_json() | {"created": models[state].created}
    return {"models": results}
