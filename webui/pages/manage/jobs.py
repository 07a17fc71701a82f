"""The manager's pages for imports, models and the jobs that they start."""

from flask import Response, flash, redirect, render_template, request, send_file, send_from_directory, url_for
from flask.typing import ResponseReturnValue
from flask_talisman import Talisman
from marshmallow import ValidationError

from packlens.audit.findings import KINDS
from packlens.errors import BusyError, InvalidError, SourceError, StaleError
from packlens.search.evaluation.answers import QUESTIONS
from packlens.webui.auth.security import REPORT_POLICY
from packlens.webui.jobs.orders import task_of
from packlens.webui.jobs.records import models_seen
from packlens.webui.pages.manage.guard import complain, managers_pages
from packlens.webui.schemas.manager import NewJob, Resumption
from packlens.webui.schemas.shopper import from_form
from packlens.webui.site import site

pages = managers_pages("jobs", __name__)
pages.add_app_template_global(models_seen)
pages.context_processor(lambda: {"max_upload": site().options.max_upload, "headings": KINDS, "questions": QUESTIONS})


def _to_job(job_id: str) -> ResponseReturnValue:
    return redirect(url_for(".show", id=job_id), 303)


@pages.get("/import")
def importing() -> str:
    return render_template("manage/import.html", status=site().catalog.status())


@pages.get("/audit")
def audit() -> str:
    ledger = site().jobs.ledger
    return render_template(
        "manage/audit.html", job=next(iter(ledger.finished("audit")), None), running=ledger.running()
    )


@pages.get("/model")
def model() -> str:
    ledger = site().jobs.ledger
    evaluations = ledger.finished("evaluate")
    scored = [(job, each) for job in evaluations for each in (job.result or {})["models"].values() if "model" in each]
    return render_template(
        "manage/model.html",
        status=site().catalog.status(),
        running=ledger.running(),
        scores={each["model"]["id"]: (job, each) for job, each in reversed(scored)},
        uploads=[job for job in evaluations if ledger.upload(job).file.exists()],
        tests=site().catalog.feedback.counts().get("test", 0),
    )


@pages.post("/model/discard")
def discard() -> ResponseReturnValue:
    site().jobs.require_models(request.form.get("seen"))
    site().catalog.discard_candidate()
    flash("The candidate is discarded.")
    return redirect(url_for(".model"), 303)


@pages.get("/jobs")
def listing() -> str:
    return render_template("manage/jobs.html", jobs=site().jobs.ledger.all())


@pages.post("/jobs")
def start() -> ResponseReturnValue:
    return _to_job(site().jobs.start(*task_of(from_form(NewJob()), site().jobs.ledger)).id)


@pages.get("/jobs/<id>")
def show(id: str) -> str:
    job = site().jobs.ledger.get(id)
    status = None if job.state == "running" else site().catalog.status()
    return render_template(
        "manage/job.html", job=job, status=status, has_upload=site().jobs.ledger.upload(job).file.exists()
    )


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
@pages.errorhandler(SourceError)
@pages.errorhandler(StaleError)
@pages.errorhandler(ValidationError)
def _show_mistake(error: Exception) -> ResponseReturnValue:
    complain(error)
    page = ".importing" if request.form.get("kind") == "import" and not isinstance(error, BusyError) else ".listing"
    return redirect(url_for(".model" if isinstance(error, StaleError) else page), 303)
