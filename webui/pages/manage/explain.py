"""The manager's page that shows why a photo gets its answer."""

from flask import render_template, request
from flask.typing import ResponseReturnValue

from packlens.errors import InvalidError
from packlens.search.answer import MAX_CHOICES
from packlens.webui.errors import MISTAKES
from packlens.webui.pages.answer import of_photo
from packlens.webui.pages.carried import carry
from packlens.webui.pages.manage.guard import complain, managers_pages
from packlens.webui.site import site

pages = managers_pages("explain", __name__)


@pages.route("/explain", methods=["GET", "POST"])
def photo() -> ResponseReturnValue:
    if request.method == "GET":
        return render_template("manage/explain.html")
    try:
        if not (upload := request.files.get("photo")):
            raise InvalidError("Choose a photo.")
        data = upload.read()
        result = site().search(data, {"explain": True, "top": MAX_CHOICES}, counted=False)
    except MISTAKES as error:
        status = complain(error)
        return render_template("manage/explain.html"), status
    carried = site().photo_lane.run(lambda: carry(data))
    return render_template("manage/explain.html", result=result, answer=of_photo(result, 1), carried=carried)
