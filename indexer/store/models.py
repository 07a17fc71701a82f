"""Models in the store. One is live; the one before it is kept for a rollback; a candidate waits beside them."""

import dataclasses
import datetime
import hashlib
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import sqlalchemy as sa

from packlens.encoder.features import Extraction
from packlens.errors import NotFoundError
from packlens.indexer.store import changes
from packlens.indexer.store.schema import features, files, models, titles

State = Literal["live", "previous", "candidate"]

_BY_STATE = sa.select(*(column for column in models.c if column.name != "training")).where(
    models.c.state == sa.bindparam("state")
)


@dataclass(frozen=True)
class Model:
    """How features are extracted and turned into descriptors. An untrained model has no `files`.

    `token` is unique across catalogs and restores. `described_at` is the revision up to which a model that
    is not live has descriptors. Without a `calibration`, it gets the shipped one.
    """

    key: int
    token: str
    state: State
    created: str
    extraction: Extraction
    fingerprint: str
    files: Mapping[str, str] = field(default_factory=dict)
    described_at: int = -1
    calibration: Mapping[str, Any] | None = None


def find(connection: sa.Connection, state: State = "live") -> Model | None:
    row = connection.execute(_BY_STATE, {"state": state}).first()
    return dataclasses.replace(Model(*row), extraction=Extraction(**row.extraction)) if row else None


def require(connection: sa.Connection, state: State) -> Model:
    model = find(connection, state)
    if model is None:
        raise NotFoundError(f"The catalog has no {state} model.")
    return model


def training_record(connection: sa.Connection, model: Model) -> dict[str, Any]:
    """The settings, validation figures and curves of the run that made a model."""
    return connection.scalar(sa.select(models.c.training).where(models.c.key == model.key)) or {}


def save_file(connection: sa.Connection, data: bytes) -> str:
    digest = hashlib.sha256(data).hexdigest()
    if not connection.scalar(sa.select(files.c.hash).where(files.c.hash == digest)):
        connection.execute(files.insert(), {"hash": digest, "data": data})
    return digest


def file(connection: sa.Connection, digest: str) -> bytes:
    return connection.execute(sa.select(files.c.data).where(files.c.hash == digest)).scalar_one()


def add_candidate(
    connection: sa.Connection,
    extraction: Extraction,
    fingerprint: str,
    contents: Mapping[str, bytes] | None = None,
    training: Mapping[str, Any] | None = None,
) -> Model:
    """Store a model beside the live one, in place of any earlier candidate."""
    connection.execute(models.delete().where(models.c.state == "candidate"))
    row = {
        "token": secrets.token_hex(8),
        "state": "candidate",
        "created": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
        "extraction": dataclasses.asdict(extraction),
        "fingerprint": fingerprint,
        "files": {name: save_file(connection, data) for name, data in (contents or {}).items()},
        "training": dict(training or {}),
        "described_at": -1,
    }
    connection.execute(models.insert(), row)
    return require(connection, "candidate")


def calibrate(connection: sa.Connection, model: Model, calibration: Mapping[str, Any] | None) -> None:
    connection.execute(models.update().where(models.c.key == model.key).values(calibration=calibration))


def renew_tokens(connection: sa.Connection) -> None:
    """Running servers then drop what they have cached of every model."""
    for key in connection.scalars(sa.select(models.c.key)).all():
        connection.execute(models.update().where(models.c.key == key).values(token=secrets.token_hex(8)))


def mark_described(connection: sa.Connection, model: Model, revision: int) -> None:
    connection.execute(models.update().where(models.c.key == model.key).values(described_at=revision))


def make_live(connection: sa.Connection, model: Model, *, renewal: bool = False) -> None:
    """Swap a model in, whole. The live one becomes the previous one, unless this is only a `renewal` of it."""
    displaced, revision = "live" if renewal else "previous", changes.revision(connection).number
    connection.execute(models.delete().where(models.c.state == displaced, models.c.key != model.key))
    connection.execute(models.update().where(models.c.state == "live").values(state="previous", described_at=revision))
    connection.execute(models.update().where(models.c.key == model.key).values(state="live"))
    sweep(connection)


def discard_candidate(connection: sa.Connection) -> None:
    connection.execute(models.delete().where(models.c.key == require(connection, "candidate").key))
    sweep(connection)


def sweep(connection: sa.Connection) -> None:
    """Delete the files and features that no model uses."""
    kept = connection.execute(sa.select(models.c.files, models.c.extraction, models.c.fingerprint)).all()
    used = [digest for row in kept for digest in (*row.files.values(), row.extraction["tuned"])]
    connection.execute(files.delete().where(files.c.hash.not_in(used)))
    for table in (features, titles):
        connection.execute(table.delete().where(table.c.fingerprint.not_in([row.fingerprint for row in kept])))
