import io
import json
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageFont, ImageOps

from packlens import Catalog, Product
from packlens.audit import appearance, pictures
from packlens.audit.categories import wrong_categories
from packlens.audit.findings import KINDS
from packlens.audit.inventory import Inventory, Item, Picture
from packlens.audit.label import Label, tokens
from packlens.audit.titles import wrong_titles
from packlens.demo import BRANDS, draw_bottle

SUNVALE, GROVETON, KESTREL = BRANDS[:3]


def jpeg(image):
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=80)
    return buffer.getvalue()


def icon():
    card = Image.new("RGB", (400, 400), "#e9e9e9")
    ImageDraw.Draw(card).regular_polygon((200, 200, 90), 3, fill="#a0a0a0")
    return card


def notice(text):
    card = Image.new("RGB", (400, 400), "#d04020")
    ImageDraw.Draw(card).text((200, 200), text, "white", ImageFont.load_default(40), "mm")
    return card


@pytest.fixture(scope="module")
def spoilt(trained_folder, tmp_path_factory):
    """The drawn shop with a fault of each kind, and two products that only seem to have one."""
    folder = shutil.copytree(trained_folder, tmp_path_factory.mktemp("spoilt") / "catalog")
    with Catalog.open(folder) as catalog:
        catalog.edit("sunvale-peach", barcode="036000291452")
        catalog.edit("kestrel-wheat", barcode="0036000291452")
        catalog.edit("groveton-plum", title="Aperol", brand="")
        catalog.edit("kestrel-porter", category="Juice")
        catalog.add(Product("soon"), [notice("No image yet")], private=True)
        catalog.add(Product("half", "Stout"), [jpeg(draw_bottle(KESTREL, "STOUT").reduce(2))])
        reframed = ImageOps.expand(draw_bottle(SUNVALE, "MANGO"), (90, 10, 0, 40), "white")
        catalog.add(Product("large", "Sunvale Mango 1.5 L"), [reframed])
        catalog.add(Product("small"), [draw_bottle(BRANDS[4], "STILL").reduce(8)])
        catalog.add(Product("blurred"), [draw_bottle(BRANDS[3], "AMBER").filter(ImageFilter.GaussianBlur(6))])
        catalog.add(Product("no-photo", "Gift card"))
        oat = jpeg(draw_bottle(BRANDS[5], "OAT DRINK"))
        for size in ("1 L", "2 L"):
            catalog.add(Product(size, f"Meadows Oat Drink {size}", group="oat"), [oat])
    return folder


def test_a_sound_shop_has_no_findings(trained):
    assert trained.audit().to_json() == {"products": 11, "photos": 11, "findings": []}


def test_each_planted_fault_is_found_and_nothing_else(spoilt, cli):
    findings = json.loads(cli("audit", "--json", "--catalog", spoilt).stdout)["findings"]
    assert [(finding["kind"], finding["products"]) for finding in findings] == [
        ("duplicate-barcode", ["sunvale-peach", "kestrel-wheat"]),
        ("placeholder", ["soon"]),
        ("shared-photo", ["kestrel-stout", "half"]),
        ("wrong-title", ["groveton-plum"]),
        ("wrong-category", ["kestrel-porter"]),
        ("indistinguishable", ["sunvale-mango", "large"]),
        ("unreadable", ["blurred"]),
        ("tiny", ["small"]),
    ]
    assert [finding["kind"] for finding in findings] == list(KINDS)
    with Catalog.open(spoilt) as catalog:
        for finding in findings:
            for name, image in zip(finding["products"], finding["images"], strict=True):
                assert image == catalog.product(name, private=True).photos[0].image


def test_titles_swapped_within_a_brand_are_both_found(catalog):
    catalog.edit("kestrel-lager", title="Kestrel Porter")
    catalog.edit("kestrel-porter", title="Kestrel Lager")
    assert [(finding.products, finding.detail) for finding in catalog.audit().findings] == [
        (("kestrel-lager",), "The title is 'Kestrel Porter', but the label reads like 'Kestrel Lager'."),
        (("kestrel-porter",), "The title is 'Kestrel Lager', but the label reads like 'Kestrel Porter'."),
    ]


@pytest.mark.parametrize(
    ("data", "words", "owners", "kind"),
    [
        (jpeg(icon()), "", ["Tea"], "placeholder"),
        (jpeg(Image.new("RGB", (1, 1), "white")), "", ["Tea"], "placeholder"),
        (jpeg(notice("x")), "Bild folgt", ["Tea"], "placeholder"),
        (jpeg(notice("x")), "暂无图片", ["Tea"], "placeholder"),
        (jpeg(draw_bottle(KESTREL, "")), "Corner Shop", ["Green Tea", "Soap", "Rice"], "placeholder"),
        (jpeg(draw_bottle(KESTREL, "")), "Kestrel", ["Kestrel Ale", "Kestrel Stout", "Kestrel Lager"], None),
        (jpeg(draw_bottle(KESTREL, "")), "Casino Photo Paper", ["Paper"], None),
        (jpeg(ImageEnhance.Brightness(draw_bottle(KESTREL, "")).enhance(0.12)), "", ["Tea"], "unreadable"),
        (jpeg(ImageOps.expand(draw_bottle(KESTREL, "").reduce(6), 400, "white")), "", ["Tea"], "tiny"),
        (jpeg(draw_bottle(KESTREL, "").resize((4000, 2))), "", ["Tea"], "unreadable"),
        (jpeg(icon())[:900], "", ["Tea"], "unreadable"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_a_picture_is_judged_by_itself(data, words, owners, kind):
    items = [Item(title, title, "", "", family, tokens(title)) for family, title in enumerate(owners)]
    picture = Picture("hash", (1, 1), Label(tokens(words)), appearance.appearance_of(data), items)
    wordless = Picture("other", (1, 1), Label(), appearance.appearance_of(jpeg(draw_bottle(GROVETON, ""))))
    found = [finding.kind for _, finding in pictures.picture_findings(Inventory(items, [picture, wordless]))]
    assert found == [kind] * bool(kind)


@pytest.mark.parametrize(
    ("read", "term", "shown"),
    [
        ("BUFFALOTRACE", "trace", True),
        ("YELLDWSTONE", "yellowstone", True),
        ("DRYER 1792", "rye", False),
        ("1792", "17", False),
        ("无糖气泡水", "气泡", True),
        ("ELK", "elkhorn", False),
    ],
)
def test_a_label_forgives_misreadings_of_long_words_only(read, term, shown):
    assert Label(tokens(read)).shows(term) == shown


WORDS = st.lists(st.sampled_from(["tea", "green", "rye", "12", "x", "kestrel"]), unique=True, max_size=4).map(tuple)


@settings(deadline=None, derandomize=True)
@given(st.lists(st.tuples(WORDS, WORDS, st.sampled_from(["", "Tea", "Rye", "Tea > Green", "7"])), max_size=8))
def test_a_product_whose_label_has_its_title_and_category_is_never_blamed(rows):
    items = [
        Item(str(n), "", category, "", n, name, Label(read, read)) for n, (name, read, category) in enumerate(rows)
    ]
    for item in items:
        item.pictures = [Picture(item.id, (1, 1), item.label, None, [item])]
    for item in items:
        item.pictures[0].near = [(other.pictures[0], 0.6) for other in items if other is not item]
    for finding in wrong_titles(items):
        name, read, _ = rows[int(finding.products[0])]
        assert not set(name) <= set(read)
    for finding in wrong_categories(items):
        _, read, category = rows[int(finding.products[0])]
        assert category.lower() not in read


def test_a_title_that_does_not_describe_its_pack_is_found_without_any_print(catalog):
    wordless = draw_bottle(BRANDS[4], "")
    ImageDraw.Draw(wordless).rectangle((132, 287, 348, 543), BRANDS[4].label)
    catalog.add(Product("water", "Leather walking boots"), [wordless])
    catalog.add(Product("other", "A blue bottle of water"), [ImageOps.mirror(wordless).crop((60, 0, 480, 620))])
    assert [finding.products for finding in catalog.audit().findings if finding.kind == "wrong-title"] == [("water",)]
