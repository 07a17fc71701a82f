"""What shoppers say of an answer."""

from typing import Any

from flask import abort
from flask.typing import ResponseReturnValue

from packlens.webui.api.spec import Api
from packlens.webui.schemas.shopper import Feedback
from packlens.webui.site import site

api = Api("feedback", __name__)


@api.post("/api/feedback")
@api.takes(Feedback, "files", "said")
@api.answers(None, 404, 409, 413, 422, 429, status=204)
def send_feedback(said: dict[str, Any]) -> ResponseReturnValue:
    """Say which product a photo showed, or that it was none of those found. It waits for the manager's review."""
    if not site().settings.shopfront().feedback:
        abort(409, "This shop takes no feedback. Its manager can turn that on under Settings.")
    photo = said.pop("photo").read() if "photo" in said else None
    feedback = site().catalog.feedback
    site().photo_lane.run(lambda: feedback.send(photo=photo, **said))
    return "", 204
