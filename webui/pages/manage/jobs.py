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
from packlens.webui.jobs.records import Task, models_seen
from packlens.webui.pages.manage.guard import complain, managers_pages
from packlens.webui.pages.manage.seen import acts_on
from packlens.webui.schemas.manager import NewJob, Resumption
from packlens.webui.schemas.shopper import from_form
from packlens.webui.site import site

pages = managers_pages("jobs", __name__)
pages.add_app_template_global(models_seen)
pages.context_processor(lambda: {"max_upload": site().options.max_upload, "headings": KINDS, "questions": QUESTIONS})


def _job_page(id: str) -> str:
    return url_for(".show", id=id)


def _to_job(job_id: str) -> ResponseReturnValue:
    return redirect(_job_page(job_id), 303)


def _models() -> str:
    return models_seen(site().catalog.status().models)


def _run(id: str) -> str:
    return site().jobs.ledger.get(id).run


_on_the_models = acts_on(_models, "The models have changed", lambda: url_for(".model"))
_on_the_job = acts_on(_run, "The job has changed", _job_page)


@pages.get("/import")
def importing() -> str:
    return render_template("manage/import.html", status=site().catalog.status())


@pages.post("/import/undo")
@acts_on(lambda: site().catalog.status().last_import, "The last import has changed", lambda: url_for(".importing"))
def undo() -> ResponseReturnValue:
    return _to_job(site().jobs.start(Task("undo")).id)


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
@_on_the_models
def discard() -> ResponseReturnValue:
    site().catalog.discard_candidate()
    flash("The candidate is discarded.")
    return redirect(url_for(".model"), 303)


@pages.get("/jobs")
def listing() -> str:
    return render_template("manage/jobs.html", jobs=site().jobs.ledger.all())


@pages.post("/jobs")
@_on_the_models
def start() -> ResponseReturnValue:
    return _to_job(site().jobs.start(*task_of(from_form(NewJob(exclude=["seen"])), site().jobs.ledger)).id)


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
@_on_the_job
def cancel(id: str) -> ResponseReturnValue:
    return _to_job(site().jobs.cancel(id).id)


@pages.post("/jobs/<id>/resume")
@acts_on(lambda id: [_run(id), _models()], "The job or the models have changed", _job_page)
def resume(id: str) -> ResponseReturnValue:
    return _to_job(site().jobs.resume(id, from_form(Resumption())["confirmed"]).id)


@pages.post("/jobs/<id>/apply")
@_on_the_job
def apply(id: str) -> ResponseReturnValue:
    return _to_job(site().jobs.apply(id).id)


@pages.post("/jobs/<id>/delete")
@_on_the_job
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
