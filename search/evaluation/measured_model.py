"""Says which model a figure belongs to."""

from dataclasses import dataclass

from packlens.indexer.store.models import Model, State


@dataclass(frozen=True)
class MeasuredModel:
    """`id` stays the model's own, whereas `state` is the one that it had when it was measured."""

    id: str
    state: State
    created: str
    trained: bool
    backbone: str
    reader: str

    @classmethod
    def of(cls, model: Model) -> "MeasuredModel":
        parts = model.extraction.backbone, model.extraction.reader
        return cls(model.token, model.state, model.created, bool(model.files), *parts)

    def __str__(self) -> str:
        made = f"{'trained' if self.trained else 'untrained, made'} {self.created[:16].replace('T', ' ')} UTC"
        return f"{self.state} model {self.id[:8]} ({made}; {self.backbone} and {self.reader})"
