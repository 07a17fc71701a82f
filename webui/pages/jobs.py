"""The manager's pages for imports, models and the jobs that they start."""

from flask import Response, flash, redirect, render_template, request, send_file, send_from_directory, url_for
from flask.typing import ResponseReturnValue
from flask_talisman import Talisman
from marshmallow import ValidationError

from packlens.errors import BusyError, InvalidError
from packlens.webui.auth.security import REPORT_POLICY
from packlens.webui.pages.guard import complain, managers_pages
from packlens.webui.schemas.manager import NewJob, Resumption, task_of
from packlens.webui.schemas.shopper import from_form
from packlens.webui.site import site

pages = managers_pages("jobs", __name__)


def _to_job(job_id: str) -> ResponseReturnValue:
    return redirect(url_for(".show", id=job_id), 303)


@pages.get("/import")
def importing() -> str:
    return render_template("manage/import.html", status=site().catalog.status(), options=site().options)


@pages.get("/model")
def model() -> str:
    evaluations = [job for job in site().jobs.ledger.all() if job.task.kind == "evaluate" and job.task.file]
    return render_template("manage/model.html", status=site().catalog.status(), evaluations=evaluations[:3])


@pages.post("/model/discard")
def discard() -> ResponseReturnValue:
    site().catalog.discard_candidate()
    flash("The candidate is discarded.")
    return redirect(url_for(".model"), 303)


@pages.get("/jobs")
def listing() -> str:
    return render_template("manage/jobs.html", jobs=site().jobs.ledger.all())


@pages.post("/jobs")
def start() -> ResponseReturnValue:
    return _to_job(site().jobs.start(*task_of(from_form(NewJob()))).id)


@pages.get("/jobs/<id>")
def show(id: str) -> str:
    job = site().jobs.ledger.get(id)
    needs_models = job.state == "done" and job.task.kind != "import"
    return render_template("manage/job.html", job=job, models=site().catalog.status().models if needs_models else {})


@pages.get("/jobs/<id>/progress")
def progress(id: str) -> ResponseReturnValue:
    job = site().jobs.ledger.get(id)
    return {"running": job.state == "running", "stage": job.stage, "done": job.done, "total": job.total}


@pages.post("/jobs/<id>/cancel")
def cancel(id: str) -> ResponseReturnValue:
    return _to_job(site().jobs.cancel(id).id)


@pages.post("/jobs/<id>/resume")
def resume(id: str) -> ResponseReturnValue:
    return _to_job(site().jobs.resume(id, from_form(Resumption())["confirmed"]).id)


@pages.post("/jobs/<id>/apply")
def apply(id: str) -> ResponseReturnValue:
    return _to_job(site().jobs.apply(id).id)


@pages.post("/jobs/<id>/delete")
def delete(id: str) -> ResponseReturnValue:
    site().jobs.delete(id)
    flash("The job is deleted, with its upload and reports.")
    return redirect(url_for(".listing"), 303)


@pages.get("/jobs/<id>/rows.csv")
def rows(id: str) -> Response:
    return send_file(site().jobs.rows(id), "text/csv", as_attachment=True)


@pages.get("/jobs/<id>/<model>/<name>")
@Talisman()(content_security_policy=REPORT_POLICY)
def report(id: str, model: str, name: str) -> Response:
    return send_from_directory(site().jobs.report(id, model), name, as_attachment=name != "index.html")


@pages.errorhandler(BusyError)
@pages.errorhandler(InvalidError)
@pages.errorhandler(ValidationError)
def _show_mistake(error: Exception) -> ResponseReturnValue:
    complain(error)
    page = ".importing" if request.form.get("kind") == "import" and not isinstance(error, BusyError) else ".listing"
    return redirect(url_for(page), 303)
