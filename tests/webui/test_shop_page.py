"""The page that docs/api.md gives a shop, run from another origin."""

import functools
import re
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from packlens.webui.settings import Shopfront

MANUAL = Path(__file__).parents[2] / "docs" / "api.md"


def test_the_documented_shop_page_finds_a_product(server, shop, open_page, tmp_path):
    example = re.search(r"```html\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    (pages := tmp_path / "pages").mkdir()
    (pages / "index.html").write_text(example.replace("https://search.example/lens", server.url))
    (pages / "favicon.ico").touch()
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=pages)) as host:
        threading.Thread(target=host.serve_forever, daemon=True).start()
        try:
            origin = f"http://127.0.0.1:{host.server_port}"
            server.site.settings.set_shopfront(Shopfront(origins=(origin,)))
            page = open_page(origin)
            page.set_input_files("#photo", shop.photos[0])
            assert page.locator("#found a").first.inner_text() == "Sunvale Orange"
            assert page.inner_text("#verdict") == "Found it"
            page.wait_for_function("[...document.images].every((image) => image.naturalHeight === 160)")
        finally:
            host.shutdown()
