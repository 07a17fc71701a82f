"""Imports, audits, training runs, re-indexing and evaluations in the background."""

from dataclasses import dataclass
from typing import Any

from flask import Response, send_file
from flask.typing import ResponseReturnValue

from packlens.indexer.store.overview import Status
from packlens.webui.api.spec import Api, answer
from packlens.webui.auth.tokens import READ, WRITE, tokens
from packlens.webui.jobs.orders import task_of
from packlens.webui.jobs.records import Job
from packlens.webui.schemas.manager import NewJob, Resumption
from packlens.webui.site import site

api = Api("jobs", __name__)


@dataclass(frozen=True)
class JobList:
    jobs: tuple[Job, ...]


@api.get("/api/status")
@api.auth_required(tokens, roles=[READ])
@api.answers(Status, 401)
def status() -> ResponseReturnValue:
    """The catalog's counts, sources and models."""
    return answer(site().catalog.status())


@api.get("/metrics")
@api.auth_required(tokens, roles=[READ])
@api.answers("text/plain", 401)
def metrics() -> Response:
    """Counts and times of requests, and how each source's last import went, for Prometheus."""
    return site().metrics.response()


@api.get("/api/jobs")
@api.auth_required(tokens, roles=[READ])
@api.answers(JobList, 401)
def list_jobs() -> ResponseReturnValue:
    """Recent jobs, newest first."""
    return answer(JobList(tuple(site().jobs.ledger.all())))


@api.post("/api/jobs")
@api.auth_required(tokens, roles=[WRITE])
@api.takes(NewJob, "files", "order")
@api.answers(Job, 401, 404, 409, 413, 422, status=202)
def start_job(order: dict[str, Any]) -> ResponseReturnValue:
    """Start a job. One runs at a time."""
    return answer(site().jobs.start(*task_of(order, site().jobs.ledger)), 202)


@api.get("/api/jobs/<id>")
@api.auth_required(tokens, roles=[READ])
@api.answers(Job, 401, 404)
def get_job(id: str) -> ResponseReturnValue:
    """A job's progress or result."""
    return answer(site().jobs.ledger.get(id))


@api.delete("/api/jobs/<id>")
@api.auth_required(tokens, roles=[WRITE])
@api.answers(None, 401, 404, 409, status=204)
def delete_job(id: str) -> ResponseReturnValue:
    """Forget a job that has ended, with its upload and reports."""
    site().jobs.delete(id)
    return "", 204


@api.post("/api/jobs/<id>/cancel")
@api.auth_required(tokens, roles=[WRITE])
@api.answers(Job, 401, 404, 409, status=202)
def cancel_job(id: str) -> ResponseReturnValue:
    """Stop a job at its next step."""
    return answer(site().jobs.cancel(id), 202)


@api.post("/api/jobs/<id>/resume")
@api.auth_required(tokens, roles=[WRITE])
@api.takes(Resumption, "query", "query")
@api.answers(Job, 401, 404, 409, status=202)
def resume_job(id: str, query: dict[str, Any]) -> ResponseReturnValue:
    """Go on with a job that stopped early, or run a finished evaluation again as a new job."""
    return answer(site().jobs.resume(id, query["confirmed"]), 202)


@api.post("/api/jobs/<id>/apply")
@api.auth_required(tokens, roles=[WRITE])
@api.answers(Job, 401, 404, 409, status=202)
def apply_job(id: str) -> ResponseReturnValue:
    """Run the import that a preview showed."""
    return answer(site().jobs.apply(id), 202)


@api.get("/api/jobs/<id>/rows.csv")
@api.auth_required(tokens, roles=[READ])
@api.answers("text/csv", 401, 404)
def job_rows(id: str) -> Response:
    """The outcome of each row of an import."""
    return send_file(site().jobs.rows(id), "text/csv", as_attachment=True, conditional=False)
