"""What a job is asked to do, and how far it has come."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import TypeAdapter

from packlens.indexer.sources import Folders
from packlens.indexer.store.overview import ModelStatus, Status

Kind = Literal["import", "undo", "train", "reindex", "evaluate", "keep", "rollback", "audit"]
State = Literal["running", "done", "failed", "cancelled", "interrupted", "unconfirmed"]


@dataclass(frozen=True)
class Task:
    """`file` is the name of the upload, and `source` the name under which the catalog knows its products.

    `keep` makes a new model live at once; otherwise it waits as the candidate for a job of the kind "keep".
    `seen` is what it acts on, as that was when it was ordered, and must still be when it is `resumed`. `revision` is
    that of the preview that it applies.
    """

    kind: Kind
    file: str = ""
    source: str = ""
    columns: dict[str, str] = field(default_factory=dict)
    folders: Folders | None = None
    prune: bool = False
    whole: bool = False
    preview: bool = False
    confirmed: bool = False
    keep: bool = False
    backbone: str | None = None
    reader: str | None = None
    encoding: str | None = None
    link: str | None = None
    currency: str | None = None
    kept: bool = False
    skip_copies: bool = False
    seen: str | None = None
    revision: str | None = None
    resumed: bool = False


@dataclass(frozen=True)
class Job:
    """`done` of `total` counts the steps of the present `stage`. `message` says why a job stopped.

    A job is "interrupted" when its server stopped, and "unconfirmed" when it would withdraw many products.
    Resuming runs it again without repeating the work that was stored.
    """

    id: str
    task: Task
    created: str
    updated: str
    state: State = "running"
    cancelling: bool = False
    stage: str = "Starting"
    done: int = 0
    total: int = 0
    message: str = ""
    result: dict[str, Any] | None = None

    @property
    def run(self) -> str:
        """Is another once the job has ended, or has been started again."""
        return f"{self.created} {self.state}"

    @property
    def needs_preview(self) -> bool:
        """Whether it is an import that may have failed because the catalog is no longer as it was."""
        checked = self.task.resumed or self.task.revision is not None
        return self.state == "failed" and self.task.kind == "import" and checked

    @property
    def can_apply(self) -> bool:
        return self.state == "done" and self.task.preview

    @property
    def can_resume(self) -> bool:
        """A finished evaluation may run again, as a new job on the models of the day."""
        return self.state != "running" and (self.state != "done" or self.task.kind == "evaluate")


def models_seen(models: Mapping[str, ModelStatus]) -> str:
    return ",".join(models[state].id for state in ("live", "previous", "candidate") if state in models)


def footing(kind: Kind, status: Status) -> str:
    """A task's `seen`."""
    if kind == "undo":
        return status.last_import.id if status.last_import else ""
    return status.revision if kind == "import" else models_seen(status.models)


load_job = TypeAdapter(Job).validate_python
