"""Real servers on real catalogs, and a real browser."""

import contextlib
import io
import re
import shutil
import socket
import time
import zipfile
from decimal import Decimal

import pytest
import requests
from PIL import Image

from packlens import Catalog
from packlens.webui.options import Options
from packlens.webui.server import Server
from packlens.webui.settings import Shopfront

PASSWORD = "a long enough password"


class Client(requests.Session):
    """Takes paths on one server."""

    def __init__(self, server, token=None):
        super().__init__()
        self.server, self.trust_env = server, False
        if token:
            self.headers["Authorization"] = f"Bearer {token}"

    def request(self, method, url, **options):
        return super().request(method, self.server.url + url, **{"timeout": 300} | options)

    def search(self, photo, **fields):
        return self.post("/api/search", files={"photo": (photo.name, photo.read_bytes())}, data=fields)

    def submit(self, path, page="/manage/settings", files=None, **fields):
        """Post a manager's form with the CSRF token of a page."""
        token = re.search(r'name="csrf_token" value="([^"]+)"', self.get(page).text)[1]
        return self.post(path, data=fields | {"csrf_token": token}, files=files)

    def log_in(self, password=PASSWORD, path="/manage/login"):
        return self.submit(path, "/manage/login", password=password)

    def start(self, kind, file=None, **fields):
        parts = {name: (None, str(value)) for name, value in (fields | {"kind": kind}).items()}
        return self.post("/api/jobs", files=parts | ({"file": file} if file else {}))

    def wait(self, response, until=lambda job: False):
        """The job that a response started, once it has ended."""
        assert response.status_code == 202, response.text
        job = response.json()
        while job["state"] == "running" and not until(job):
            time.sleep(0.1)
            job = self.get(f"/api/jobs/{job['id']}").json()
        return job


@contextlib.contextmanager
def running(catalog, password=PASSWORD, **options):
    """A server with `visitor()` and `program`, a client with a token. Without a password, it has no credential."""
    with Server(catalog, Options(port=0, **options)) as server:
        server.password, server.catalog = password, catalog
        server.visitor = lambda token=None: Client(server, token)
        if password:
            server.site.credentials.set_password(password)
            server.token = server.site.credentials.make_token(f"tests {len(server.site.credentials.tokens())}")
            server.program = Client(server, server.token)
        yield server


@pytest.fixture
def serve():
    with contextlib.ExitStack() as servers:
        yield lambda catalog, **options: servers.enter_context(running(catalog, **options))


@pytest.fixture
def blank(tmp_path):
    with Catalog.open(tmp_path / "blank") as catalog:
        yield catalog


@pytest.fixture
def server(serve, catalog):
    """The trained shop, for one test to change."""
    return serve(catalog)


@pytest.fixture(scope="package")
def storefront(trained_folder, shop, tmp_path_factory):
    """The trained shop for tests that only read. Two juices have attributes, of which `size` is published."""
    with Catalog.open(shutil.copytree(trained_folder, tmp_path_factory.mktemp("site") / "catalog")) as catalog:
        attributes = {"size": "large", "cost": "0.4321"}
        catalog.edit("sunvale-orange", url="https://shop.example/orange", attributes=attributes)
        catalog.edit("sunvale-mango", attributes={"size": "small", "cost": "0.8765"}, price=Decimal("1.7"))
        with running(catalog, samples=shop.photos[:3]) as server:
            server.site.settings.set_shopfront(Shopfront("Corner Shop", ("Size",), ("https://shop.example",)))
            yield server


@pytest.fixture(scope="session")
def pair(shop, tmp_path_factory):
    """A photo of Sunvale Orange beside Kestrel Lager."""
    both = Image.new("RGB", (1024, 512))
    both.paste(Image.open(shop.photos[0]), (0, 0))
    both.paste(Image.open(shop.photos[14]), (512, 0))
    both.save(photo := tmp_path_factory.mktemp("pair") / "both.jpg", quality=95)
    return photo


@pytest.fixture(scope="session")
def zipped():
    def pack(members, method=zipfile.ZIP_DEFLATED):
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", method) as archive:
            for name, content in members.items():
                archive.writestr(name, content.read_bytes() if hasattr(content, "read_bytes") else content)
        return buffer.getvalue()

    return pack


@pytest.fixture
def firefox(tmp_path):
    """The system's own Firefox, which Playwright cannot drive."""
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("this test needs Firefox on PATH")
    from marionette_driver.marionette import Marionette

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    driver = Marionette(bin=program, port=port, headless=True, gecko_log=str(tmp_path / "firefox.log"))
    try:
        driver.start_session({"strictFileInteractability": False})
        yield driver
    finally:
        driver.cleanup()


@pytest.fixture(scope="package")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("browser tests need Chromium on PATH")
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-gpu"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=quiet)


@pytest.fixture
def open_page(browser):
    """Opens pages, and fails the test for any error in their consoles but the refusal of a photo."""
    errors = []
    with contextlib.ExitStack() as contexts:

        def opened(url, **options):
            page = contexts.enter_context(browser.new_context(**options)).new_page()
            page.set_default_timeout(180_000)
            page.on("console", lambda message: message.type == "error" and errors.append(message.text))
            page.on("pageerror", errors.append)
            page.on("filechooser", lambda _: None)  # Listening takes a moment to begin, which a key press can beat.
            page.goto(url)
            return page

        yield opened
    assert not [error for error in errors if "status of 422" not in str(error)]


@pytest.fixture(scope="session")
def audit():
    """Asserts that a page fits its window and has no serious accessibility finding: narrow and dark, wide and light."""
    from axe_playwright_python.sync_playwright import Axe

    def check(page):
        size = page.viewport_size
        for width, scheme in ((360, "dark"), (1280, "light")):
            page.set_viewport_size({"width": width, "height": 800})
            page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            found = Axe().run(page, options={"resultTypes": ["violations"], "preload": False}).response["violations"]
            serious = [v for v in found if v["impact"] in ("serious", "critical")]
            assert not [(v["id"], [node["html"] for node in v["nodes"]]) for v in serious]
        page.set_viewport_size(size)

    return check
