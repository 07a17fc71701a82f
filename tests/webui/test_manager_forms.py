"""The manager's forms as a browser sends them, without one."""

import ast
import re
import time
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
    """What the first form on a page that has a control of this name, or a button with this text, would send."""

    def __init__(self, page, having):
        super().__init__()
        self.fields, self._area = {}, None
        forms = [form.split("</form")[0] for form in page.text.split("<form")[1:]]
        self.feed("<form" + next(form for form in forms if f'name="{having}"' in form or f">{having}<" in form))

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "form":
            self.action = given.get("action")
        self._area = given["name"] if tag == "textarea" else None
        if tag == "input" and (given.get("type") not in ("checkbox", "file") or "checked" in given):
            self.fields[given["name"]] = given.get("value", "")

    def handle_data(self, text):
        if self._area:
            self.fields[self._area], self._area = text.strip(), None


def press(manager, page, button, **typed):
    form = Form(page, button)
    return manager.post(form.action or page.url.removeprefix(manager.server.url), data=form.fields | typed)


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
        "match_from": None,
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


def test_a_manager_sees_the_evidence_and_sets_how_sure_a_match_must_be(server, manager, shop):
    def explained(data):
        return manager.post(
            "/manage/explain",
            data=Form(manager.get("/manage/explain"), "once").fields,
            files={"photo": ("a.jpg", data)},
        )

    server.catalog.remove("sunvale-mango")
    page = explained(shop.photos[2].read_bytes()).text
    assert "reads MANGO" in page and "We don’t seem to have this very one" in page
    assert explained(b"milk, eggs").status_code == 422
    assert server.catalog.search(shop.photos[0]).verdict == "match"
    manager.post("/manage/settings", data=Form(manager.get("/manage/settings"), "name").fields | {"match_from": "1"})
    assert server.catalog.search(shop.photos[0]).verdict == "choose"


def test_every_button_says_what_it_acts_on(server):
    rules = [rule for rule in server.app.url_map.iter_rules() if "POST" in rule.methods and "/manage/" in rule.rule]
    unchecked = {rule.endpoint for rule in rules if not hasattr(server.app.view_functions[rule.endpoint], "acts_on")}
    creating = {"account.log_in", "account.log_out", "account.make_token", "account.change_password", "products.add"}
    unchecked.remove("explain.photo")  # It changes nothing.
    assert unchecked == creating | {"products.edit", "account.save_shopfront"}  # These two compare field by field.


def test_a_page_left_open_destroys_nothing_that_it_did_not_show(server, manager, shop):
    catalog, credentials = server.catalog, server.site.credentials
    catalog.edit("kestrel-stout", add_photos=[shop.photos[16]])
    note = catalog.feedback.send("kestrel-stout", photo=shop.photos[17])
    credentials.make_token("till")
    product, shoppers, settings = map(manager.get, (STOUT, "/manage/shoppers", "/manage/settings"))
    catalog.feedback.accept(note.id, confirmed=True)
    credentials.revoke_token("tests 0")
    credentials.make_token("tests 0", "read")
    for page, button in (
        (product, "Hand back"),
        (product, "Remove the product"),
        (shoppers, "Reject"),
        (settings, "Revoke"),
    ):
        assert "since that page was loaded, so nothing was done" in press(manager, page, button).text
    assert len(catalog.product("kestrel-stout", private=True).photos) == 3 and len(credentials.tokens()) == 2

    fresh = manager.get(STOUT)
    assert "From a shopper" in fresh.text and "Make it public" not in fresh.text
    question = press(manager, fresh, "Hand back")
    assert "deletes the public ones" in question.text and len(catalog.product("kestrel-stout").photos) == 2
    press(manager, question, "Yes, do it anyway", confirmed="true")
    assert [photo.private for photo in catalog.product("kestrel-stout", private=True).photos] == [False, True]


def test_a_doubtful_photo_is_learnt_only_after_a_question(server, manager, shop):
    server.catalog.feedback.send("sunvale-orange", photo=shop.photos[14])
    question = press(manager, manager.get("/manage/shoppers"), "Learn from it")
    assert "looks like Kestrel Lager" in question.text and server.catalog.feedback.counts() == {"waiting": 1}
    press(manager, question, "Yes, do it anyway", confirmed="true")
    assert server.catalog.feedback.counts() == {"learnt": 1}


def test_a_new_sale_price_keeps_the_sales_end_and_a_refused_token_its_limit(server, manager):
    server.catalog.edit("kestrel-stout", sale_price=1, sale_end="2099-01-31")
    press(manager, manager.get(STOUT), "title", sale_price="0,90")
    stout = server.catalog.product("kestrel-stout").product
    assert (stout.sale_price, stout.sale_end.year) == (Decimal("0.90"), 2099)
    refused = press(manager, manager.get("/manage/settings"), "Make a token", token="tests 0", limit="stock")
    assert '<option value="stock" selected>' in refused.text and Form(refused, "limit").fields["token"] == "tests 0"


def test_withdrawn_products_are_listed_brought_back_and_deleted_and_an_import_is_undone(
    server, manager, shop, tmp_path
):
    catalog, [source] = server.catalog, server.catalog.status().sources
    earlier = manager.get("/manage/import")
    kept = [line.partition(",")[0] for line in shop.products.read_text().splitlines()[1:-3]]
    (tmp_path / "less.csv").write_text("id,title\n" + "".join(f"{name},Wrong\n" for name in kept))
    catalog.index(tmp_path / "less.csv", name=source, prune=True, confirmed=True)
    listed = manager.get("/manage/withdrawn")
    assert listed.text.count("It is kept until") == 3
    press(manager, listed, "Bring it back")
    assert "The product has changed" in press(manager, listed, "Delete it").text
    press(manager, manager.get("/manage/withdrawn"), "Delete it")
    assert (catalog.status().products, catalog.status().withdrawn) == (9, 1)

    assert "The last import has changed" in press(manager, earlier, "Undo this import").text
    job = press(manager, manager.get("/manage/import"), "Undo this import").url.removeprefix(server.url)
    while manager.get(f"{job}/progress").json()["running"]:
        time.sleep(0.1)
    assert "The import is undone" in manager.get(job).text
    assert (catalog.status().products, catalog.product("sunvale-orange").product.title) == (10, "Sunvale Orange")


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
