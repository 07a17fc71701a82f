"""Assembles the WSGI application."""

from importlib.metadata import version

from apiflask import APIFlask

from packlens.catalog import Catalog
from packlens.webui.api import search, spec
from packlens.webui.failures import handle_failures
from packlens.webui.options import Options
from packlens.webui.site import Site


def create_app(catalog: Catalog, options: Options | None = None) -> APIFlask:
    """The site and API of a catalog, which may be missing or empty."""
    options = options or Options()
    # The ready-made documentation pages load their scripts from a CDN.
    app = APIFlask(__name__, "packlens", version("packlens"), spec_path="/api/openapi.json", docs_path=None)
    app.extensions["packlens"] = Site(catalog, options)
    app.config.update(MAX_CONTENT_LENGTH=options.max_photo)
    app.json.sort_keys = False  # type: ignore[attr-defined]
    apis = [search.api]
    for blueprint in apis:
        app.register_blueprint(blueprint)
    spec.describe(app, apis)
    handle_failures(app)
    return app
