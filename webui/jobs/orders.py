"""From a request for a job to its task."""

import re
from typing import IO, Any

from packlens.errors import InvalidError
from packlens.webui.jobs.ledger import Ledger
from packlens.webui.jobs.records import Task
from packlens.webui.schemas.shopper import mapping


def task_of(order: dict[str, Any], ledger: Ledger) -> tuple[Task, IO[bytes] | None]:
    """A loaded `NewJob` as its task and its upload."""
    given: dict[str, Any] = order | {"columns": mapping(order["columns"])}
    kind, file, earlier = given["kind"], given.pop("file", None), given.pop("reuse", None)
    if kind != "import" and (given.get("preview") or given.get("prune")):
        raise InvalidError("Only an import can preview or prune.")
    if file is None and not earlier:
        if kind == "import":
            raise InvalidError("Choose a table or a zip to import.")
        return Task(**given), None
    if kind not in ("import", "evaluate"):
        raise InvalidError("Only an import or an evaluation takes a file.")
    if file is None:
        upload = ledger.upload(ledger.get(earlier))
        name, content = upload.name, upload.open()
    else:
        name, content = re.sub(r".*[/\\]|[\x00-\x1f]", "", file.filename or "")[-200:] or "upload", file.stream
    given["source"] = given.get("source", "").strip() or name
    return Task(file=name, **given), content
