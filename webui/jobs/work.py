"""What each kind of job does, and the result that it records."""

import dataclasses
from collections import Counter
from pathlib import Path
from typing import Any

from packlens.catalog import Catalog
from packlens.indexer.store.models import State
from packlens.indexer.store.products import BY_HAND
from packlens.records import Progress, as_json
from packlens.webui.jobs.records import Task
from packlens.webui.jobs.uploads import Upload
from packlens.webui.wording import for_the_site

ROWS_FILE = "rows.csv"
_SHOWN_ROWS = 100
_COUNTS = ("kind", "added", "changed", "unchanged", "removed", "failed", "unlisted", "left_out")
_READING = ("columns", "attributes", "encoding", "revision")
_SHOWN_FINDINGS, _SHOWN_PRODUCTS = 100, 12
_NEWS_FIRST = ("failed", "removed", "changed", "added", "unchanged")


def report_folder(job_folder: Path, model: str) -> Path:
    return job_folder / f"report-{model}"


def perform(catalog: Catalog, task: Task, folder: Path, progress: Progress) -> dict[str, Any]:
    result = {}
    match task.kind:
        case "import":
            return _import(catalog, task, folder, progress)
        case "undo":
            return as_json(catalog.undo(seen=task.seen, progress=progress))
        case "evaluate":
            return _evaluate(catalog, task, folder, progress)
        case "audit":
            return _audit(catalog, progress)
        case "train":
            result = as_json(catalog.train(keep=task.keep, progress=progress))
        case "reindex":
            catalog.reindex(backbone=task.backbone, reader=task.reader, keep=task.keep, progress=progress)
        case "keep" | "rollback":
            catalog.use_model("candidate" if task.kind == "keep" else "previous", progress=progress)
    waits = task.kind in ("train", "reindex") and (not task.keep or result.get("worse"))
    models = catalog.status().models
    return result | {"model": models["candidate" if waits and "candidate" in models else "live"].id}


def _reading(task: Task, upload: Upload) -> dict[str, Any]:
    return {"columns": task.columns, "folders": task.folders, "confine": upload.folder}


def _import(catalog: Catalog, task: Task, folder: Path, progress: Progress) -> dict[str, Any]:
    upload = Upload(folder, task.file)
    before = catalog.status()
    report = catalog.index(
        upload.source(progress),
        name=task.source,
        prune=task.prune,
        confirmed=task.confirmed,
        whole=task.whole,
        dry_run=task.preview,
        seen=task.revision,
        since=task.seen or "" if task.resumed and task.revision is None else None,
        encoding=task.encoding,
        link=task.link,
        currency=task.currency,
        progress=progress,
        **_reading(task, upload),
    )
    rows = tuple(dataclasses.replace(row, cause=for_the_site(upload.plain(row.cause))) for row in report.rows)
    dataclasses.replace(report, rows=rows).write_csv(folder / ROWS_FILE)
    by_status = [[row for row in rows if row.status == status] for status in _NEWS_FIRST]
    notes = [for_the_site(upload.plain(note)) for note in report.notes]
    last = catalog.status().last_import
    return as_json(
        {name: getattr(report, name) for name in _COUNTS + _READING}
        | {"rows": [row for same in by_status for row in same[:_SHOWN_ROWS]], "row_count": len(rows), "notes": notes}
        | {"new_beside": [] if report.source in before.sources else sorted(before.sources.keys() - {BY_HAND})}
        | {"undo": last.id if last and last != before.last_import else None}
    )


def _audit(catalog: Catalog, progress: Progress) -> dict[str, Any]:
    """`counts` has the number of findings of each kind, of which the first are listed."""
    audit = catalog.audit(progress=progress)
    counts: Counter[str] = Counter()
    listed = []
    for finding in audit.findings:
        counts[finding.kind] += 1
        if counts[finding.kind] <= _SHOWN_FINDINGS:
            first = {"products": finding.products[:_SHOWN_PRODUCTS], "images": finding.images[:_SHOWN_PRODUCTS]}
            titles = [catalog.product(product).product.title for product in first["products"]]
            more = {"titles": titles, "product_count": len(finding.products), "advice": for_the_site(finding.advice)}
            listed.append(as_json(vars(finding) | first | more))
    return {"products": audit.products, "photos": audit.photos, "counts": counts, "findings": listed}


def _evaluate(catalog: Catalog, task: Task, folder: Path, progress: Progress) -> dict[str, Any]:
    """The live model beside the candidate or, without one, the previous model. Without test photos, a holdout."""
    catalog.require_products()
    if not task.file and not task.kept:
        held = catalog.evaluate(holdout=True, report=report_folder(folder, "holdout"), progress=progress)
        return {"models": {"holdout": held.to_json()}}
    upload, models, results = Upload(folder, task.file), catalog.status().models, {}
    queries = {"queries": upload.source(progress), **_reading(task, upload)} if task.file else {"kept": True}
    rivals: list[State] = ["candidate", "previous"]
    compared: list[State] = ["live", *[state for state in rivals if state in models][:1]]
    for state in compared:

        def report_progress(stage: str, done: int, total: int, state: str = state) -> None:
            progress(f"{stage} ({state} model)", done, total)

        evaluation = catalog.evaluate(
            model=state,
            against=None if state == "live" else "live",
            skip_copies=task.skip_copies,
            report=report_folder(folder, state),
            progress=report_progress,
            **queries,
        ).to_json()
        warnings = [for_the_site(upload.plain(warning)) for warning in evaluation["warnings"]]
        results[state] = evaluation | {"created": models[state].created, "warnings": warnings}
    return {"models": results}
