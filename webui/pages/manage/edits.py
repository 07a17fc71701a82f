"""A form saves only what was changed in it, so that one left open does not undo what happened meanwhile."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

from flask import request
from werkzeug.datastructures import MultiDict

from packlens.errors import StaleError


@dataclass(frozen=True)
class Edit:
    """`stored` has each field as it is now, and `changed` those that the request changes; all as the form's text."""

    stored: Mapping[str, str]
    changed: Mapping[str, str]
    seen: Mapping[str, str]

    @classmethod
    def of(cls, stored: Mapping[str, str]) -> "Edit":
        """The form's `seen` field has the values that it was first shown with."""
        stored = {name: _plain(value) for name, value in stored.items()}
        seen = stored | json.loads(request.form.get("seen", "{}"))
        # A browser sends nothing for a box that is not ticked.
        sent = [name for name in stored if "seen" in request.form or name in request.form]
        typed = {name: _plain(request.form.get(name, "")) for name in sent}
        return cls(stored, {name: value for name, value in typed.items() if value != seen[name]}, seen)

    @property
    def values(self) -> MultiDict[str, str]:
        """What the form shows, and what saving it stores."""
        return MultiDict({**self.stored, **self.changed})

    def require_fresh(self) -> None:
        """Raises where a field was changed both here and elsewhere. The form is then shown again, and may be saved."""
        clashes = [
            f"{name.replace('_', ' ')} is now “{self.stored[name][:200]}”"
            for name, value in self.changed.items()
            if self.stored[name] not in (self.seen[name], value)
        ]
        if clashes:
            raise StaleError(
                f"Nothing is saved, because this changed while the form was open: {'; '.join(clashes)}. "
                "Save again to replace that with what you typed."
            )


def _plain(text: str) -> str:
    return text.replace("\r\n", "\n").strip()
