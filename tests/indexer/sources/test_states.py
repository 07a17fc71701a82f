"""What each kind of export says of prices, stock, variants and whether a product is live."""

from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal

import pytest

from packlens.errors import InvalidError, SourceError
from packlens.indexer.sources import read_source
from packlens.indexer.sources.states import in_stock, moment

WOO = (
    "ID,Type,SKU,Name,Published,Is featured?,Visibility in catalog,Short description,Description,"
    "Date sale price starts,Date sale price ends,Tax status,Tax class,In stock?,Stock,Low stock amount,"
    "Backorders allowed?,Sold individually?,Weight (kg),Length (cm),Width (cm),Height (cm),Allow customer reviews?,"
    "Purchase note,Sale price,Regular price,Categories,Tags,Shipping class,Images,Download limit,"
    "Download expiry days,Parent,Grouped products,Upsells,Cross-sells,External URL,Button text,Position,"
    "Attribute 1 name,Attribute 1 value(s),Attribute 1 visible,Attribute 1 global"
)
TRANSLATED = ",".join(f"Spalte {'x' * n}" for n in range(39)) + ",Name 1,Werte 1,Sichtbar 1,Global 1"
SHOPIFY = "Handle,Title,Option1 Value,Variant SKU,Published,Status,Image Src"


def woo_row(post, kind, sku, published=1, shown="visible", sale=",", stock=1, prices=",59", images="", parent=""):
    return (
        f"{post},{kind},{sku},Tea,{published},0,{shown},,,{sale},taxable,,{stock},,,0,0,,,,,1,,{prices},Drinks,,,"
        f'"{images}",,,{parent},,,,,,0,Size,S,1,1\n'
    )


WOO_ROWS = "\n" + "".join(
    [
        woo_row(1, "simple", "sale", sale="2020-01-01 0:00:00,2099-12-31", prices="39,59", images="a.jpg,b.jpg"),
        woo_row(2, "simple", "gone", shown="search", stock=0, images="http://s/a.jpg,b.jpg"),
        woo_row(3, "simple", "draft", published=-1),
        woo_row(4, "variable", "parent", shown="hidden"),
        woo_row(5, "variation", "child", parent="parent"),
        woo_row(6, "simple", "later", stock="backorder"),
    ]
)


def live(listing):
    return {entry.product.id: entry.product for entry in listing.entries}


def withdrawn(listing):
    return [entry.product.id for entry in listing.withdrawn]


@pytest.mark.parametrize("header", [WOO, TRANSLATED], ids=["english", "translated"])
def test_woocommerce_reads_the_same_in_any_language(read, header):
    listing = read(header + WOO_ROWS)
    sale = live(listing)["sale"]
    assert (listing.kind, listing.problems, withdrawn(listing)) == ("WooCommerce export", (), ["draft", "child"])
    assert {name: each.in_stock for name, each in live(listing).items()} == {"sale": True, "gone": False, "later": True}
    assert (sale.title, sale.prices(), sale.attributes) == ("Tea", (39, 59), {"Size": "S"})
    assert (sale.sale_start, sale.sale_end) == (
        datetime(2020, 1, 1).astimezone(),
        datetime(2099, 12, 31, 23, 59, 59).astimezone(),
    )
    assert [len(entry.photos) for entry in listing.entries] == [2, 2, 0]
    assert listing.columns["price"] == header.split(",")[25]


@pytest.mark.parametrize(
    ("content", "kind", "published"),
    [
        ("ID,Typ,Name,Online,Images\n1,simple,Tee,1,a.jpg\n2,simple,Alt,-1,b.jpg", "WooCommerce", "Online"),
        ("Art,Zeigen,id,Steuer,Online,Images\nsimple,visible,1,taxable,1,a\nsimple,,2,,0,b", "WooCommerce", "Online"),
        ("sku,attribute_set_code,name,product_online\n1,Default,Tea,1\n2,Default,Old,2", "Magento", "product_online"),
    ],
)
def test_an_export_that_is_not_understood_is_refused_until_its_columns_are_named(read, content, kind, published):
    with pytest.raises(SourceError, match=f"is a {kind} export.*--column published="):
        read(content)
    listing = read(content, columns={"published": published})
    assert (list(live(listing)), withdrawn(listing)) == (["1"], ["2"])


@pytest.mark.parametrize(
    "content",
    [
        SHOPIFY + "\na,A,,a,WAHR,active,a.jpg\nb,B,,b,FALSCH,active,b.jpg\nc,C,,c,peut-être,active,c.jpg",
        SHOPIFY + "\na,A,,a,,,a.jpg\nb,B,,b,true,Archived,b.jpg\nc,C,,c,true,Entwurf,c.jpg",
        "id,Published,image\na,VRAI,a.jpg\nb,ЛОЖЬ,b.jpg\nc,later,c.jpg",
        "id,status,active,image\na,new,,a.jpg\nb,draft,,b.jpg\nc,,?,c.jpg",
    ],
)
def test_a_state_that_is_not_understood_is_reported_and_never_live(read, content):
    listing = read(content)
    assert (list(live(listing)), withdrawn(listing)) == (["a"], ["b", "c"])
    assert [(problem.row, problem.product) for problem in listing.problems] == [(4, "c")]


def test_shopify_variants_that_share_a_sku_stay_apart(read):
    rows = ["a,A,,1,,,a.jpg", "b,B,S,1,,,b.jpg", "b,,L,1,,,", "c,C,,2,,,c.jpg", "copy,C,,2,,draft,d.jpg"]
    listing = read("\n".join([SHOPIFY, *rows]))
    photos = {entry.product.id: [photo.location[-5:] for photo in entry.photos] for entry in listing.entries}
    assert photos == {"a": ["a.jpg"], "b/S": ["b.jpg"], "b/L": ["b.jpg"], "2": ["c.jpg"]}
    assert [each.group for each in live(listing).values()] == ["", "b", "b", ""]
    assert withdrawn(listing) == ["copy", "1"] and "3 variants share the SKU 1" in listing.notes[0]


def test_another_products_row_under_the_same_id_gives_no_photo(read):
    listing = read("id,title,image\n1,Tea,a.jpg\n1,Milk,b.jpg")
    assert (len(listing.entries[0].photos), len(listing.problems)) == (1, 1)


def test_shopify_prices_stock_barcodes_and_metafields(read):
    header = (
        "Handle,Title,Type,Variant Price,Variant Compare At Price,Variant Inventory Tracker,Variant Inventory Qty,"
        "Variant Inventory Policy,Variant Barcodes,Image Src,Type (product.metafields.custom.type),"
        "Color (product.metafields.custom.color),Color (product.metafields.shopify.color)"
    )
    rows = [
        "a,A,Tea,39,59,shopify,0,deny,ean:4006381333931; upc:'036000291452,a.jpg,Loose,Leaf,green",
        "b,B,,39,0,shopify,-2,continue,,a.jpg",
        "c,C,,39,,,0,deny,,a.jpg",
        "d,D,,39,,shopify,3,deny,,a.jpg",
    ]
    first, *others = live(read("\n".join([header, *rows]))).values()
    assert (first.prices(), first.in_stock, first.barcode) == ((39, 59), False, "4006381333931; 036000291452")
    assert first.category == "Tea"
    assert first.attributes == {"Type": "Loose", "Color (custom.color)": "Leaf", "Color (shopify.color)": "green"}
    assert [(each.prices(), each.in_stock) for each in others] == [((39, None), True)] * 3


def test_merchant_items_fall_back_one_by_one(read):
    header = "id,title,structured_title,product_type,google_product_category,image_link,price,sale_price,"
    header += "sale_price_effective_date,availability,item_group_id"
    rows = [
        "a,Tea,,Drinks,Food,a.jpg,1.250 KWD,1.100 KWD,2020-01-01T00:00+0100/2020-01-31T23:59,out_of_stock,g",
        'b,,"trained_algorithmic_media:""Jam: plum""",,Food,b.jpg,12.750 KWD,,,in stock,g',
    ]
    tea, jam = live(read("\n".join([header, *rows]).replace(",", "\t"))).values()
    assert (tea.category, tea.prices(), tea.in_stock, tea.group) == ("Drinks", (Decimal("1.25"), None), False, "g")
    assert tea.sale_start == datetime(2020, 1, 1, tzinfo=timezone(timedelta(hours=1)))
    assert tea.sale_end == datetime(2020, 1, 31, 23, 59, tzinfo=UTC)
    assert (jam.title, jam.category, jam.price, jam.in_stock) == ("Jam: plum", "Food", Decimal("12.75"), True)
    nested = "<structured_title><digital_source_type>default</digital_source_type><content>Jam</content>"
    assert live(read(f"<rss><item><id>b</id>{nested}</structured_title></item></rss>"))["b"].title == "Jam"


@pytest.mark.parametrize(
    ("cells", "value"),
    [
        (["3", "1,200", "10+", "In Stock", "yes", "TRUE", "pre-order", "https://schema.org/InStock"], True),
        (["0", "0.00", "-4", "(4)", "out-of-stock", "Sold out", "FALSCH"], False),
        (["", "-", "n/a"], None),
    ],
)
def test_stock_as_people_write_it(cells, value):
    assert [in_stock(cell) for cell in cells] == [value] * len(cells)


def test_stock_that_is_not_understood_is_reported_and_unknown(read):
    listing = read("id,stock,image\n1,ask us,a.jpg")
    assert live(listing)["1"].in_stock is None and "'ask us' is not understood" in listing.problems[0].cause


def test_a_date_is_read_only_where_it_has_one_meaning():
    written = ["2027-01-31 18:00", "31.01.2027 18:00", "1/31/27 6:00 PM", "31/01/2027 18:00:00", "2027/1/31T18:00"]
    assert set(map(moment, written)) == {datetime(2027, 1, 31, 18).astimezone()}
    for cell, cause in (
        ("3/4/2027", "day first or month first"),
        ("46388", "not a date"),
        ("2027-02-30", "not a date"),
    ):
        with pytest.raises(InvalidError, match=cause):
            moment(cell)


def test_a_link_template_and_a_currency_fill_only_what_is_missing(read):
    table = "id,price,url,slug,image\na b,$2,,x,a.jpg\nc,3 SEK,http://own,y,a.jpg\nd,,,,a.jpg"
    found = live(read(table, link="https://s/{Slug}?v={id}", currency="usd")).values()
    assert [(each.url, each.currency) for each in found] == [
        ("https://s/x?v=a%20b", "USD"),
        ("http://own", "SEK"),
        ("", ""),
    ]
    assert live(read(SHOPIFY + "\ntea,Tea,,1,,,a.jpg", link="https://s/{handle}"))["1"].url == "https://s/tea"
    for options in ({"link": "https://s/{handle}"}, {"link": "s/{id}"}, {"currency": "euros"}):
        with pytest.raises(SourceError, match=f"--{next(iter(options))}"):
            read(table, **options)


def test_a_named_encoding_is_used(read):
    assert live(read("id,title\n1,Müsli".encode("mac_roman"), encoding="mac_roman"))["1"].title == "Müsli"
    with pytest.raises(SourceError, match="not a table in the encoding klingon"):
        read("id,title\n1,Tea", encoding="klingon")


def test_a_file_servers_bins_are_not_products(write, tmp_path):
    for folder in ("#recycle/Tea", "@Recycle", "#snapshot/1", "@Recently-Snapshot", "$Recycle.Bin", "Recycle", "#1"):
        write("", f"{folder}/a.jpg")
    assert sorted(live(read_source(tmp_path))) == ["#1/a.jpg", "Recycle/a.jpg"]
