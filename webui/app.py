"""Assembles the WSGI application."""

from importlib.metadata import version
from urllib.parse import quote

from apiflask import APIFlask
from werkzeug.routing import BaseConverter

from packlens.catalog import Catalog
from packlens.webui.api import feedback as feedback_api
from packlens.webui.api import jobs as jobs_api
from packlens.webui.api import products as products_api
from packlens.webui.api import search as search_api
from packlens.webui.api import spec
from packlens.webui.auth.allowances import limit
from packlens.webui.auth.security import secure
from packlens.webui.errors import handle_failures
from packlens.webui.options import Options
from packlens.webui.pages import results, shop
from packlens.webui.pages.carried import MAX_FIELD
from packlens.webui.pages.formats import add_formats
from packlens.webui.pages.languages import translate
from packlens.webui.pages.manage import account, explain, jobs, products, shoppers
from packlens.webui.pages.manage.repeats import Repeats
from packlens.webui.pages.manage.seen import fingerprint
from packlens.webui.site import Site


class _App(APIFlask):
    @property
    def secret_key(self) -> str:  # type: ignore[override]
        """Read when it is needed, so that a new password ends the logins on every server at once."""
        return self.extensions["packlens"].credentials.session_key()


class _Anything(BaseConverter):
    """A product's id, which may hold slashes."""

    regex = r"[\s\S]+"
    part_isolating = False

    def to_url(self, value: str) -> str:
        return quote(value, safe="")


def create_app(catalog: Catalog, options: Options | None = None) -> APIFlask:
    """The site and API of a catalog, which may be missing or empty."""
    options = options or Options()
    # The ready-made documentation pages load their scripts from a CDN.
    app = _App(__name__, "packlens", version("packlens"), spec_path="/api/openapi.json", docs_path=None)
    app.extensions["packlens"] = site = Site(catalog, options)
    app.extensions["packlens.repeats"] = Repeats()
    app.config.update(MAX_CONTENT_LENGTH=options.max_photo, MAX_FORM_MEMORY_SIZE=MAX_FIELD)
    app.json.sort_keys = False  # type: ignore[attr-defined]
    app.url_map.converters["anything"] = _Anything
    app.url_map.merge_slashes = False
    site.metrics.watch(app)
    apis = [jobs_api.api, search_api.api, products_api.api, feedback_api.api]
    managers = [account.pages, products.pages, jobs.pages, shoppers.pages, explain.pages]
    for blueprint in (*apis, shop.pages, results.pages, *managers):
        app.register_blueprint(blueprint)
    spec.describe(app, apis)
    translate(app, options.translations)
    add_formats(app)
    app.add_template_filter(fingerprint)
    handle_failures(app)
    secure(app)
    limit(app, options.search_limit)
    return app
