from contextlib import suppress
from decimal import Decimal

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from packlens.errors import SourceError
from packlens.indexer.sources import read_queries, read_source
from packlens.records import Product

OLD_SHOPIFY = (
    "Handle,Title,Body (HTML),Vendor,Type,Option1 Name,Option1 Value,"
    "Variant SKU,Variant Price,Variant Barcode,Image Src,Variant Image,Status"
)
NEW_SHOPIFY = (
    "URL handle,Title,Description,Vendor,Type,Option1 name,Option1 value,"
    "SKU,Price,Barcode,Product image URL,Variant image URL,Status"
)
SHOPIFY_ROWS = """
tea,Tea,<p>Green &amp; <b>mild</b></p>,Leaf,Drinks,Size,S,'007,4.50,'96385074,http://s/1,http://s/1,active
tea,,,,,,L,,9.00,,http://s/2,,
tea,,,,,,,,,,http://s/3,,
old,Old,,,,Title,Default Title,,1.00,,http://s/4,,draft
mug,Mug,,,,Title,Default Title,,2.00,,http://s/5,,active
"""
WOOCOMMERCE = """\ufeff\
ID,Type,SKU,"GTIN, UPC, EAN, or ISBN",Name,Published,Regular price,Categories,Images,Parent
10,variable,TEA,,Tea,1,,"Sale, Food > Tea\\, loose","http://s/1, http://s/w_2,h_2",
11,variation,,96385074,Tea - S,1,"4,50",,,id:10
12,variation,TEA-L,,Tea - L,1,9,,http://s/3,TEA
13,variable,OLD,,Old,'-1,,,http://s/4,
14,variation,OLD-S,,Old - S,1,1,,,OLD
15,simple,NEW,,New,2,1,,http://s/5,
"""
MERCHANT = (
    "id\ttitle\tlink\timage_link\tadditional_image_link\tprice\tproduct_type\n"
    'A\t"Best" tea\thttp://s/a\thttp://s/1\thttp://s/2,http://s/3\t4.50 EUR\tTea\n'
)
ITEM = """<g:id>A</g:id><title>"Best" tea</title><g:image_link>http://s/1</g:image_link>
<g:additional_image_link>http://s/2</g:additional_image_link>
<g:additional_image_link>http://s/3</g:additional_image_link>
<g:shipping><g:price>1 EUR</g:price></g:shipping><g:price>4.50 EUR</g:price>
<g:product_type><![CDATA[Tea]]></g:product_type>"""
GOOGLE = 'xmlns:g="http://base.google.com/ns/1.0"'
RSS = f'\n<?xml version="1.0"?><rss {GOOGLE}><channel><item>{ITEM}<link>http://s/a</link></item></channel></rss>'
ATOM = f'<feed xmlns="http://www.w3.org/2005/Atom" {GOOGLE}><entry>{ITEM}<link href="http://s/a"/></entry></feed>'
PRODUCT_SEARCH = """gs://b/1 a.jpg,,set,p,general-v1,Tea,"category=tea,tag=a,tag=b","0.1,0.2,0.8,0.9"
gs://b/2.jpg,,set,p,general-v1,,,0,0,0.5,0,0.5,1.0,0,1.0
gs://b/3.jpg,,set,p,general-v1,,,"10,20,300,400"
gs://b/4.jpg,,set,q,general-v1,,,"0.1,0.2,0.8"
"""


def summary(listing):
    assert listing.problems == ()
    return [
        (entry.product, [photo.location.removeprefix("http://s/") for photo in entry.photos])
        for entry in listing.entries
    ]


@pytest.mark.parametrize("header", [OLD_SHOPIFY, NEW_SHOPIFY])
def test_each_live_shopify_variant_is_a_product(read, header):
    listing = read(header + SHOPIFY_ROWS)
    tea = {"brand": "Leaf", "category": "Drinks", "description": "Green & mild", "group": "tea"}
    small = Product("007", "Tea - S", price=Decimal("4.5"), barcode="96385074", attributes={"Size": "S"}, **tea)
    assert listing.kind == "Shopify export"
    assert summary(listing) == [
        (small, ["1", "2", "3"]),
        (Product("tea/L", "Tea - L", price=Decimal(9), attributes={"Size": "L"}, **tea), ["2", "3"]),
        (Product("mug", "Mug", price=Decimal(2)), ["5"]),
    ]


def test_a_woocommerce_variation_inherits_from_its_parent(read):
    listing = read(WOOCOMMERCE)
    category = "Food > Tea, loose"
    assert listing.kind == "WooCommerce export"
    assert summary(listing) == [
        (Product("id:11", "Tea - S", "", category, Decimal("4.5"), barcode="96385074", group="TEA"), ["1", "w_2,h_2"]),
        (Product("TEA-L", "Tea - L", "", category, Decimal(9), group="TEA"), ["3"]),
    ]


def test_an_unknown_published_value_is_a_problem_rather_than_a_draft(read):
    problems = read(WOOCOMMERCE.replace("Tea,1,", "Tea,ja,")).problems
    assert [problem.product for problem in problems] == ["TEA", "id:11", "TEA-L"]


@pytest.mark.parametrize("content", [MERCHANT, RSS, ATOM])
def test_a_merchant_feed_reads_the_same_in_each_form(read, content):
    listing = read(content)
    assert listing.kind == "Google Merchant feed"
    product = Product("A", '"Best" tea', "", "Tea", Decimal("4.5"), "EUR", url="http://s/a")
    assert summary(listing) == [(product, ["1", "2", "3"])]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (RSS[:-10], "cut short"),
        ('<!DOCTYPE a [<!ENTITY e "x">]>' + ATOM, "declares XML entities"),
        ("<html><body>Log in</body></html>", "not a Google Merchant feed"),
    ],
)
def test_a_broken_feed_is_refused_whole(read, content, cause):
    with pytest.raises(SourceError, match=cause):
        read(content)


def test_product_search_polygons_become_crops(read):
    listing = read(PRODUCT_SEARCH)
    [entry] = listing.entries
    assert listing.kind == "Google Product Search CSV"
    assert entry.product == Product("p", "Tea", category="tea", attributes={"tag": "a, b"})
    assert entry.photos[0].location == "https://storage.googleapis.com/b/1%20a.jpg"
    assert [photo.crop for photo in entry.photos] == [(0.1, 0.2, 0.8, 0.9), (0, 0, 0.5, 1), (10, 20, 300, 400)]
    assert [(problem.row, problem.product) for problem in listing.problems] == [(4, "q")]


SAMPLES = [
    OLD_SHOPIFY + SHOPIFY_ROWS,
    WOOCOMMERCE,
    MERCHANT,
    RSS,
    PRODUCT_SEARCH,
    "id,price,image\n1,2.5,a\n",
    "",
]
damage = st.binary(max_size=3) | st.sampled_from([b'"', b",", b"\n", b"\r", b"\0", b"<", b"file:", b"PK\3\4"])


@settings(max_examples=400, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    sample=st.sampled_from(SAMPLES),
    edits=st.lists(st.tuples(st.integers(0, 999), st.integers(0, 9), damage), max_size=5),
)
def test_damage_raises_nothing_but_a_source_error(write, tmp_path, sample, edits):
    content = bytearray(sample.encode())
    for place, length, insert in edits:
        start = place % (len(content) + 1)
        content[start : start + length] = insert
    for reader in (read_source, read_queries):
        with suppress(SourceError):
            reader(write(bytes(content)), confine=tmp_path)
