import re

import pytest

from packlens.webui.visibility import web_link

OPEN_POSTS = [("POST", "/api/search"), ("POST", "/api/feedback")]


def routes(server, start):
    """Each method and path that begins with `start`, with its variables filled in."""
    rules = (rule for rule in server.app.url_map.iter_rules() if rule.rule.startswith(start))
    return [(method, re.sub("<.*?>", "1", r.rule)) for r in rules for method in r.methods - {"HEAD", "OPTIONS"}]


def logged_in(client):
    return client.get("/manage/settings", allow_redirects=False).status_code == 200


def test_every_write_and_every_job_route_needs_a_token(storefront):
    guarded = [(m, path) for m, path in routes(storefront, "/api/") if m != "GET" or re.search("jobs|status", path)]
    guarded = [route for route in guarded if route not in OPEN_POSTS]
    assert len(guarded) == 13
    manager = storefront.visitor()
    manager.log_in()
    for client in (storefront.visitor(), storefront.visitor("pl_wrong"), manager):
        assert {client.request(*route).status_code for route in guarded} == {401}


def test_a_limited_token_only_reads_or_only_sets_prices_and_stock(server):
    reader, till = (server.visitor(server.site.credentials.make_token(limit, limit)) for limit in ("read", "stock"))
    writes = [route for route in routes(server, "/api/") if route[0] != "GET" and route not in OPEN_POSTS]
    assert {reader.request(*route).status_code for route in writes} == {403}
    assert {till.request(*route).status_code for route in writes if route[0] != "PATCH"} == {403}
    assert (reader.get("/api/status").status_code, till.get("/api/status").status_code) == (200, 403)

    path = "/api/products/kestrel-stout"
    server.catalog.edit("kestrel-stout", attributes={"cost": "1"})
    assert till.patch(path, json={"price": "1", "title": "Renamed"}).status_code == 403
    assert till.patch(path, json={"price": "9.99"}).json()["attributes"] == {}
    seen = reader.get(path).json()
    assert (seen["title"], seen["price"], seen["attributes"]) == ("Kestrel Stout", "9.99", {"cost": "1"})


def test_every_managers_page_needs_the_login(storefront):
    for method, path in routes(storefront, "/manage"):
        if path != "/manage/login":
            response = storefront.program.request(method, path, allow_redirects=False)
            assert response.headers["Location"].startswith("/manage/login"), path


def test_every_managers_form_needs_its_csrf_token(serve, blank):
    server = serve(blank)
    client = server.visitor()
    client.log_in()
    for method, path in routes(server, "/manage"):
        if method == "POST":
            response = client.post(path, data={"kind": "train", "csrf_token": "wrong"})
            assert (response.status_code, "This form has expired" in response.text) == (400, True), path
    assert logged_in(client)


def test_without_a_credential_no_password_works(serve, blank):
    server = serve(blank, password=None)
    assert not any(map(server.site.credentials.accepts_password, ["", "admin", "packlens"]))
    assert "<form" not in server.visitor().get("/manage/login").text


def test_logins_are_throttled_even_with_the_right_password(serve, blank):
    client = serve(blank).visitor()
    assert [client.log_in("a wrong password").status_code for _ in range(11)] == [403] * 10 + [429]
    refused = client.log_in()
    assert (refused.status_code, "Retry-After" in refused.headers, logged_in(client)) == (429, True, False)


@pytest.mark.parametrize("target", ["https://elsewhere.example/", "//elsewhere.example", "\\\\elsewhere.example"])
def test_a_login_leads_only_to_the_managers_pages(serve, blank, target):
    server = serve(blank)
    client = server.visitor()
    client.max_redirects = 1
    landed = client.log_in(path=f"/manage/login?next={target}")
    assert landed.url.startswith(f"{server.url}/manage/")


def test_a_login_holds_on_every_server_until_the_password_changes(serve, blank):
    first = serve(blank)
    second = serve(blank, password=None)
    mine, theirs = first.visitor(), first.visitor()
    mine.log_in()
    theirs.log_in()
    theirs.server = second
    assert logged_in(theirs)
    assert mine.submit("/manage/password", current="not the password", new="another long one").status_code == 422
    assert mine.submit("/manage/password", current=first.password, new="short").status_code == 422
    mine.submit("/manage/password", current=first.password, new="another long one")
    assert (logged_in(mine), logged_in(theirs)) == (True, False)
    theirs.log_in("another long one")
    assert logged_in(theirs)
    mine.submit("/manage/logout")
    assert not logged_in(mine)


def test_credentials_are_stored_as_hashes(serve, blank):
    server = serve(blank, one_off_password="only for this run")
    stored = b"".join(path.read_bytes() for path in blank.folder.glob("catalog.sqlite*"))
    assert b"scrypt" in stored
    assert not any(secret.encode() in stored for secret in (server.password, server.token, "only for this run"))


def test_only_listed_origins_may_read_the_api(storefront):
    def allowed(origin, path="/api/categories", method="GET", **headers):
        response = storefront.visitor().request(method, path, headers={"Origin": origin} | headers)
        assert "Access-Control-Allow-Credentials" not in response.headers
        return response.headers.get("Access-Control-Allow-Origin")

    shop = "https://shop.example"
    assert allowed(shop) == allowed(shop, "/api/search?top=0") == shop
    assert allowed(shop, "/api/search", "OPTIONS", **{"Access-Control-Request-Method": "POST"}) == shop
    assert allowed(shop, "/manage/login") is None
    for other in ("https://shop.example.org", "https://shopxexample", "http://shop.example", "null"):
        assert allowed(other) is None


def test_pages_allow_no_inline_code_and_no_framing(storefront):
    policy = storefront.visitor().get("/").headers["Content-Security-Policy"]
    assert {"default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"} <= set(policy.split("; "))
    assert "unsafe" not in policy


@pytest.mark.parametrize(
    "url", ["javascript:alert(1)", " JavaScript://a/%0aalert(1)", "data:text/html,a", "//a", "http://["]
)
def test_only_web_addresses_become_links(url):
    assert web_link(url) == ""
    assert web_link("https://shop.example/a?b") == "https://shop.example/a?b"


def test_behind_a_tls_proxy_links_and_cookies_keep_to_the_prefix(serve, trained):
    server = serve(trained, password=None, one_off_password="only for this run", prefix="/lens/", proxy="127.0.0.1")
    client = server.visitor()
    client.headers.update({"X-Forwarded-Proto": "https", "X-Forwarded-Host": "shop.example"})
    links = re.findall(r'(?:href|src|action)="([^"#]+)"', client.get("/").text)
    assert len(links) > 20
    assert all(link.startswith("/lens/") for link in links)
    assert client.get("/api/openapi.json").json()["servers"] == [{"url": "/lens"}]

    login = client.get("/manage/")
    cookie, *flags = login.headers["Set-Cookie"].split("; ")
    assert set(flags) == {"Secure", "HttpOnly", "Path=/lens/manage", "SameSite=Lax"}
    form = {"password": "only for this run", "csrf_token": re.search('csrf_token" value="(.*?)"', login.text)[1]}
    headers = {"Cookie": cookie, "Referer": "https://shop.example/lens/manage/login"}
    entered = client.post("/manage/login?next=jobs", data=form, headers=headers, allow_redirects=False)
    assert entered.headers["Location"] == "/lens/manage/jobs"
