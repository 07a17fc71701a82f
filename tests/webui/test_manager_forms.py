"""The manager's forms as a browser sends them, without one."""

import ast
import re
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from html.parser import HTMLParser
from pathlib import Path

import pytest

import packlens
from packlens.webui.jobs.ledger import now
from packlens.webui.jobs.records import Job, Task
from packlens.webui.wording import for_the_site

STOUT = "/manage/product?id=kestrel-stout"


class Form(HTMLParser):
    """What the first form on a page that has a control of this name would send."""

    def __init__(self, page, having):
        super().__init__()
        self.fields, self._area = {}, None
        self.feed(next(form for form in page.text.split("<form") if f'name="{having}"' in form).split("</form")[0])

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        self._area = given["name"] if tag == "textarea" else None
        if tag == "input" and (given.get("type") not in ("checkbox", "file") or "checked" in given):
            self.fields[given["name"]] = given.get("value", "")

    def handle_data(self, text):
        if self._area:
            self.fields[self._area], self._area = text.strip(), None


@pytest.fixture
def manager(server):
    client = server.visitor()
    client.log_in()
    return client


def test_a_form_left_open_saves_its_own_changes_and_asks_before_it_overwrites(server, manager):
    def stout():
        return server.catalog.product("kestrel-stout").product

    left_open = Form(manager.get(STOUT), "title").fields
    server.catalog.edit("kestrel-stout", price=Decimal("5"))
    assert manager.post(STOUT, data=left_open | {"title": "Extra Stout"}).status_code == 200
    assert (stout().title, stout().price) == ("Extra Stout", 5)

    refused = manager.post(STOUT, data=left_open | {"price": "2,50"})
    assert (refused.status_code, "price is now “5”" in refused.text, stout().price) == (409, True, 5)
    saved = manager.post(STOUT, data=Form(refused, "title").fields)
    assert (stout().title, stout().price) == ("Extra Stout", Decimal("2.50"))

    assert "Changed by hand" in saved.text
    manager.submit("/manage/product/hand-back?id=kestrel-stout", name="title")
    assert (stout().title, stout().price) == ("Kestrel Stout", Decimal("2.50"))

    left_open = Form(manager.get("/manage/settings"), "origins").fields
    manager.post("/manage/settings", data=left_open | {"name": "Renamed", "feedback": "true"})
    manager.post("/manage/settings", data=left_open | {"published": "size"})
    assert manager.post("/manage/settings", data=left_open | {"name": "Other"}).status_code == 409
    assert vars(server.site.settings.shopfront()) == {
        "name": "Renamed",
        "published": ("size",),
        "origins": (),
        "feedback": True,
    }


def test_a_mistake_keeps_what_was_typed_and_the_chosen_photos(server, manager, shop):
    typed = Form(manager.get("/manage/new"), "title").fields | {"id": "new", "title": "Typed", "price": "cheap"}
    refused = manager.post("/manage/new", data=typed, files={"photos": ("a.jpg", shop.photos[0].read_bytes())})
    assert (refused.status_code, "is not an amount" in refused.text) == (422, True)
    mended = Form(refused, "title").fields | {"price": "1.234,50 €"}
    assert manager.post("/manage/new", data=mended, files={"photos": ("", b"")}).status_code == 200
    added = server.catalog.product("new")
    assert (added.product.title, added.product.price, added.product.currency) == ("Typed", Decimal("1234.50"), "EUR")
    assert len(added.photos) == 1


def test_a_double_click_acts_once_and_shows_the_same_answer(server, manager):
    def twice(path, fields):
        with ThreadPoolExecutor(2) as clicks:
            return list(clicks.map(lambda _: manager.post(path, data=fields), range(2)))

    answers = twice("/manage/tokens", Form(manager.get("/manage/settings"), "limit").fields | {"token": "till"})
    [token] = {re.search(r'id="new-token">(.*?)<', answer.text)[1] for answer in answers}
    assert server.site.credentials.token(token).name == "till"
    for answer in twice("/manage/product/remove?id=kestrel-stout", Form(manager.get(STOUT), "once").fields):
        assert (answer.status_code, "The product is removed." in answer.text) == (200, True)
    fresh = Form(manager.get("/manage/settings"), "limit").fields | {"token": "till"}
    assert "already a token" in manager.post("/manage/tokens", data=fresh).text


def test_a_page_left_open_switches_to_no_other_model_than_it_showed(server, manager):
    seen = Form(manager.get("/manage/model"), "seen").fields["seen"]
    server.catalog.use_model("previous")
    for path, kind in (("jobs", "rollback"), ("jobs", "keep"), ("jobs", "train"), ("model/discard", "")):
        assert "The models have changed" in manager.submit(f"/manage/{path}", kind=kind, seen=seen).text
    assert server.site.jobs.ledger.all() == []


def test_the_pages_of_an_earlier_releases_jobs_still_open(server, manager):
    scores = {"queries": 2, "absent": 0, "category": None, "product": dict.fromkeys(("map", "top1", "top5", "mrr"), 50)}
    counts = dict.fromkeys(("added", "changed", "unchanged", "removed", "failed", "unlisted", "row_count"), 1)
    row = {"row": 2, "product": "tea", "status": "added", "cause": ""}
    for number, (kind, result, shown) in enumerate(
        [
            ("import", counts | {"kind": "table", "rows": [row]}, "tea"),
            ("evaluate", {"models": {"live": scores, "candidate": scores}}, "50.0"),
            ("keep", {}, "The job is done"),
        ]
    ):
        server.site.jobs.ledger.save(job := Job(f"{number:016}", Task(kind), now(), now(), "done", result=result))
        assert shown in manager.get(f"/manage/jobs/{job.id}").text
    assert "Not evaluated yet" in manager.get("/manage/model").text


def test_no_message_of_an_import_or_an_evaluation_names_a_flag_on_the_site():
    root = Path(packlens.__file__).parent
    parts = ("indexer/sources", "indexer/ingest", "search", "audit", "trainer/holdout.py", "trainer/measurement.py")
    messages = []
    for file in (file for part in parts for file in [root / part, *(root / part).rglob("*.py")] if file.suffix):
        nodes = list(ast.walk(ast.parse(file.read_text())))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        messages += [str(node.value) for node in nodes if isinstance(node, ast.Constant) and node not in docstrings]
    flagged = re.compile(r"(?<![\w-])--[a-z]{2}|QUERIES|packlens (index|train|reindex|edit|evaluate)")
    assert any(map(flagged.search, messages))
    assert list(filter(flagged.search, map(for_the_site, messages))) == []
    assert for_the_site("Name it with --column image=HEADER.") == "Name it with image=HEADER under “Columns”."
