from decimal import Decimal

import pytest
from babel.messages.extract import extract_from_dir
from babel.messages.frontend import parse_mapping_cfg
from babel.messages.pofile import read_po

from packlens.errors import InvalidError
from packlens.webui.app import create_app
from packlens.webui.options import Options
from packlens.webui.pages.formats import money
from packlens.webui.pages.languages import SHIPPED


def page(app, languages, path="/"):
    return app.test_client().get(path, headers={"Accept-Language": languages})


def test_the_template_and_each_language_have_every_message():
    with (SHIPPED / "babel.cfg").open() as mapping:
        used = {found[2] for found in extract_from_dir(SHIPPED.parent, *parse_mapping_cfg(mapping))}
    for name in ("messages.pot", "de.po", "es.po", "fr.po", "zh.po"):
        with (SHIPPED / name).open("rb") as file:
            messages = [message for message in read_po(file) if message.id]
        assert {message.id for message in messages} == used, name
        assert name == "messages.pot" or all(message.string and not message.fuzzy for message in messages)


@pytest.mark.parametrize(
    ("languages", "tag", "words"),
    [
        ("de-AT,de;q=0.9", "de-AT", "Dieser Katalog ist leer"),
        ("sv,fr;q=0.8,en;q=0.5", "fr", "Ce catalogue est vide"),
        ("en-GB,de", "en-GB", "This catalog is empty"),
        ("es-419", "es-419", "Este catálogo está vacío"),
        ("zh-CN", "zh-Hans-CN", "商品目录为空"),
        ("de-JP", "de", "Dieser Katalog ist leer"),
        ("de;q=0,*,../x,", "en", "This catalog is empty"),
    ],
)
def test_a_page_follows_the_browsers_language(blank, languages, tag, words):
    response = page(create_app(blank), languages)
    assert (f'lang="{tag}"' in response.text, words in response.text) == (True, True)
    assert "Accept-Language" in response.vary


def test_errors_are_translated_for_shoppers_alone(blank):
    app = create_app(blank)
    assert "Unter dieser Adresse" in page(app, "de", "/nowhere").text
    assert "Bitte prüfen Sie" in page(app, "de", "/search?text=a&max_price=x").text
    assert page(app, "de", "/api/nowhere").json == {"error": "There is nothing at this address."}
    assert 'lang="en"' in page(app, "de", "/manage/login").text


@pytest.mark.parametrize(
    ("language", "price", "currency", "written"),
    [
        ("de", "1234.5", "EUR", "1.234,50 €"),
        ("en", "1234.5", "EUR", "€1,234.50"),
        ("en", "1.239", "USD", "$1.239"),
        ("en", "1.25", "KWD", "KWD 1.250"),
        ("zh-CN", "300", "CNY", "¥300.00"),
        ("fr", "300", "JPY", "300 JPY"),
        ("es", "12.5", "kr", "12,50 kr"),
        ("de", "300", "", "300"),
    ],
)
def test_a_price_is_written_as_the_locale_does_and_never_rounded(blank, language, price, currency, written):
    with create_app(blank).test_request_context(headers={"Accept-Language": language}):
        assert money(Decimal(price), currency).replace("\xa0", " ") == written


def test_a_shop_adds_a_language_and_rewords_a_shipped_one(blank, tmp_path):
    (tmp_path / "it.po").write_text('msgid "This catalog is empty"\nmsgstr "Il catalogo è vuoto"\n', "utf-8-sig")
    (tmp_path / "de.po").write_text('msgid "This catalog is empty"\nmsgstr "Noch nichts da"\n')
    app = create_app(blank, Options(translations=tmp_path))
    assert "Il catalogo è vuoto" in page(app, "it-CH").text
    assert all(words in page(app, "de").text for words in ("Noch nichts da", "Produkte importieren"))

    (tmp_path / "it.po").write_text('#, python-format\nmsgid "Page %(number)d"\nmsgstr "Pagina %(numero)d"\n')
    with pytest.raises(InvalidError, match=r"it\.po, line 2"):
        create_app(blank, Options(translations=tmp_path))
