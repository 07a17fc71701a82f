"""A button acts on what its page showed. If that has changed since, or the action is in doubt, the manager is told."""

import functools
import hashlib
import json
from collections.abc import Callable
from typing import Any

from flask import flash, redirect, render_template, request
from flask.typing import ResponseReturnValue

from packlens.errors import ConfirmationError
from packlens.records import as_json

View = Callable[..., ResponseReturnValue]


def fingerprint(shown: Any) -> str:
    """What a form sends as `seen`."""
    return hashlib.sha256(json.dumps(as_json(shown), sort_keys=True).encode()).hexdigest()[:32]


def is_confirmed() -> bool:
    return "confirmed" in request.form


def acts_on(state: Callable[..., Any], changed: str, page: Callable[..., str]) -> Callable[[View], View]:
    """`state` gives what the `page` would show now. Both take the view's arguments. `changed` begins the message.

    A view that raises `ConfirmationError` has that put to the manager as a question.
    """

    def decorate(view: View) -> View:
        @functools.wraps(view)
        def checked(**arguments: Any) -> ResponseReturnValue:
            if (seen := request.form.get("seen")) and seen != fingerprint(state(**arguments)):
                flash(f"{changed} since that page was loaded, so nothing was done. Look again.", "problem")
                return redirect(page(**arguments), 303)
            try:
                return view(**arguments)
            except ConfirmationError as doubt:
                return render_template("manage/question.html", doubt=doubt, page=page(**arguments))

        vars(checked)["acts_on"] = state
        return checked

    return decorate
