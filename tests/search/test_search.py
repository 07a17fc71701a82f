import csv
import dataclasses
import io
import shutil
from decimal import Decimal

import numpy as np
import pytest
import zxingcpp
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from packlens import Catalog, Product
from packlens.demo import BRANDS, draw_bottle, photograph
from packlens.errors import CatalogError, InvalidError, NotFoundError

STOUT = draw_bottle(BRANDS[2], "STOUT")


def ids(hits):
    return [hit.id for hit in hits]


def jpeg(image):
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=90)
    return buffer.getvalue()


def clutter(width, height):
    blotches = np.random.default_rng(0).integers(60, 200, (12, 16, 3), np.uint8)
    return Image.fromarray(blotches).resize((width, height), Image.Resampling.BICUBIC)


def with_barcode(code, kind, size=(800, 600), scale=3):
    photo, bars = clutter(*size), zxingcpp.create_barcode(code, kind).to_image(scale=scale)
    photo.paste(Image.fromarray(np.asarray(bars)), (size[0] // 3, size[1] // 3))
    return jpeg(photo)


def test_a_catalog_is_searchable_before_training(untrained_folder, shop):
    with Catalog.open(untrained_folder) as catalog, shop.queries.open(encoding="utf-8-sig") as file:
        for photo, row in list(zip(shop.photos, csv.DictReader(file), strict=True))[::3]:
            assert catalog.search(photo).results[0].id == row["id"]


def test_a_match_comes_with_its_category_and_weighted_words(trained):
    result = trained.search(photograph(STOUT, 101), top=20)
    assert (result.verdict, result.results[0].id, result.category) == ("match", "kestrel-stout", "Beer")
    assert len(set(ids(result.results))) == len(result.results) == 11
    scores = [hit.score for hit in result.results]
    assert scores == sorted(scores, reverse=True)
    assert scores[0] <= 1
    assert result.same_category == tuple(hit for hit in result.results if hit.category == "Beer")
    assert max(result.words, key=lambda word: word.weight).text == "STOUT"
    assert sum(word.weight for word in result.words) == pytest.approx(1)


def test_a_short_page_is_the_start_of_a_long_one(trained, shop):
    short, long = trained.search(shop.photos[0], top=2), trained.search(shop.photos[0], top=1000)
    assert (short.results, short.same_category) == (long.results[:2], long.same_category[:2])


def test_a_path_bytes_and_an_image_give_one_answer_whatever_the_name(trained, shop, tmp_path):
    misleading = shutil.copy(shop.photos[0], tmp_path / "kestrel-stout.png")
    sources = [str(shop.photos[0]), misleading, shop.photos[0].read_bytes(), Image.open(shop.photos[0])]
    assert len({trained.search(source) for source in sources}) == 1


def test_a_photo_without_words_works(trained):
    result = trained.search(photograph(STOUT.filter(ImageFilter.GaussianBlur(11)), 101))
    assert result.words == ()
    assert result.results[0].category == "Beer"


@pytest.mark.parametrize("photo", [clutter(400, 300), Image.new("RGB", (1, 1)), Image.new("RGB", (20, 900), "white")])
def test_something_else_is_none_with_the_nearest_still_listed(trained, photo):
    result = trained.search(photo)
    assert (result.verdict, result.category_sure, len(result.results)) == ("none", False, 10)


def test_an_unstocked_flavour_is_no_match(trained):
    result = trained.search(photograph(draw_bottle(BRANDS[2], "RED ALE"), 101))
    assert result.verdict != "match"
    assert (result.category, result.category_sure) == ("Beer", True)


def test_twins_are_a_choice_with_the_words_that_differ(catalog):
    catalog.add(Product("keg", "Kestrel Stout Keg", category="Beer"), [STOUT])
    result = catalog.search(photograph(STOUT, 101))
    assert result.verdict == "choose"
    assert {choice.id: choice.words for choice in result.choices} == {"keg": ("Keg",), "kestrel-stout": ()}
    assert catalog.search(photograph(STOUT, 101), text="keg").results[0].id == "keg"


def test_a_product_added_after_training_is_found(catalog):
    for kind in ("LEMON", "STILL"):
        catalog.add(Product(kind, category="Water"), [draw_bottle(BRANDS[4], kind)])
    result = catalog.search(photograph(draw_bottle(BRANDS[4], "LEMON"), 101))
    assert (result.verdict, result.results[0].id, result.category) == ("match", "LEMON", "Water")


@pytest.mark.parametrize("angle", [90, 180, 270])
def test_a_bottle_on_its_side_is_read_and_boxed_where_it_lies(trained, angle):
    upright = photograph(STOUT, 101)
    expected = Image.new("L", upright.size)
    expected.paste(255, next(word.box for word in trained.search(upright).words if word.text == "STOUT"))
    result = trained.search(upright.rotate(angle))
    assert result.results[0].id == "kestrel-stout"
    boxes = {word.text: word.box for word in result.words}
    assert boxes["STOUT"] == pytest.approx(expected.rotate(angle).getbbox(), abs=12)


@pytest.mark.parametrize("angle", [0, 90])
def test_a_small_bottle_in_a_large_photo_is_read(trained, angle):
    photo = clutter(4000, 3000)
    photo.paste(photograph(STOUT, 101).rotate(angle), (2300, 900))
    result = trained.search(jpeg(photo))
    assert (result.results[0].id, result.size) == ("kestrel-stout", (4000, 3000))
    left, top, right, bottom = next(word.box for word in result.words if word.text == "STOUT")
    assert 2300 < left < right < 2812
    assert 900 < top < bottom < 1412


def test_a_crop_picks_one_of_two_products(trained, shop):
    both = Image.new("RGB", (1024, 512))
    both.paste(Image.open(shop.photos[0]))
    both.paste(photograph(STOUT, 101), (512, 0))
    assert trained.search(both, crop=(0, 0, 0.5, 1)).results[0].id == "sunvale-orange"
    right = trained.search(both, crop=(0.5, 0, 1, 1))
    assert right.results[0].id == "kestrel-stout"
    assert all(word.box[0] >= 512 for word in right.words)


@pytest.mark.parametrize("stored", ["036000291452", "0036000291452", "00036000291452"])
def test_a_known_barcode_settles_the_answer(catalog, stored):
    catalog.edit("groveton-plum", barcode=stored)
    result = catalog.search(with_barcode("036000291452", zxingcpp.BarcodeFormat.UPCA))
    assert (result.verdict, result.results[0].id, result.barcode) == ("match", "groveton-plum", "00036000291452")
    assert catalog.search(text="0 36000 29145 2").results[0].id == "groveton-plum"


def test_a_small_barcode_in_a_large_photo_is_read(trained):
    code = trained.product("groveton-plum").product.barcode
    result = trained.search(with_barcode(code, zxingcpp.BarcodeFormat.EAN13, (4000, 3000), scale=4))
    assert (result.verdict, result.results[0].id) == ("match", "groveton-plum")


def test_an_unknown_barcode_settles_nothing(trained):
    result = trained.search(with_barcode("036000291452", zxingcpp.BarcodeFormat.UPCA))
    assert (result.verdict, result.barcode) == ("none", None)


@pytest.mark.parametrize(
    ("text", "best"),
    [("mango juice", "sunvale-mango"), ("kestral portr", "kestrel-porter"), ("jus de cerise", "groveton-cherry")],
)
def test_words_alone_find_by_spelling_and_by_meaning(trained, text, best):
    result = trained.search(text=text)
    assert (result.results[0].id, result.verdict) == (best, None)


def test_products_like_a_product_leave_it_out(trained):
    result = trained.search(like="kestrel-stout", top=3)
    assert set(ids(result.results)) == {"kestrel-lager", "kestrel-porter", "kestrel-wheat"}
    with pytest.raises(NotFoundError):
        trained.search(like="nothing")


@pytest.mark.parametrize("query", [{"photo": photograph(STOUT, 101)}, {"like": "kestrel-stout"}])
def test_filters_still_fill_the_page(catalog, query):
    catalog.edit("sunvale-peach", attributes={"Organic": "Yes"})

    def found(**filters):
        return set(ids(catalog.search(**query, top=3, **filters).results))

    assert found(brand="GROVETON") == {"groveton-cherry", "groveton-plum", "groveton-grape"}
    assert found(category="juice", min_price=Decimal("1.69"), max_price=2.09) == {
        "sunvale-mango",
        "sunvale-peach",
        "sunvale-apricot",
    }
    assert found(attributes={"organic": "yes"}) == {"sunvale-peach"}
    assert found(category="Wine") == set()


def test_a_filter_that_hides_the_product_says_so_and_makes_no_other_a_match(trained):
    result = trained.search(photograph(STOUT, 101), max_price=Decimal("2.89"), category="Beer")
    assert (result.verdict, result.hidden, ids(result.results)) == ("none", True, ["kestrel-lager"])
    assert result.confidence < 0.1


def test_a_filter_leaves_a_choice_a_choice(catalog):
    catalog.add(Product("keg", "Kestrel Stout Keg", price=Decimal(50)), [STOUT])
    result = catalog.search(photograph(STOUT, 101), min_price=20)
    assert (result.verdict, [choice.id for choice in result.choices]) == ("choose", ["keg"])


@pytest.mark.parametrize("text", ["beer", "drink", "orange"])
def test_typed_words_leave_a_match_as_sure(trained, text):
    plain, worded = (trained.search(photograph(STOUT, 101), text=each) for each in ("", text))
    assert (worded.verdict, worded.results[0].id, worded.confidence) == ("match", "kestrel-stout", plain.confidence)


def test_sizes_that_the_photo_does_not_show_are_a_choice_unless_they_are_variants(catalog):
    catalog.edit("kestrel-stout", title="Kestrel Stout 6 pack")
    crate, photo = Product("crate", "Kestrel Stout 24 pack", "Kestrel"), STOUT.resize((420, 560))
    catalog.add(crate, [photo])
    result = catalog.search(photograph(STOUT, 101))
    assert (result.verdict, {choice.id for choice in result.choices}) == ("choose", {"kestrel-stout", "crate"})
    catalog.remove("crate")
    catalog.edit("kestrel-stout", group="stout")
    catalog.add(dataclasses.replace(crate, group="stout"), [photo])
    result = catalog.search(photograph(STOUT, 101))
    assert (result.verdict, len(result.results[0].variants)) == ("match", 1)


def test_a_product_without_a_photo_is_found_by_a_title_that_was_just_edited(catalog):
    photo = photograph(draw_bottle(BRANDS[3], "PILSNER"), 101)
    catalog.add(Product("new", "Paper Towels"))
    assert catalog.search(photo).verdict == "none"
    catalog.edit("new", title="Old Weir Pilsner")
    assert catalog.search(photo).results[0].id == "new"


def test_a_mirrored_photo_is_read_and_boxed_where_it_lies(trained):
    photo = photograph(STOUT, 101)
    left, _, right, _ = next(word.box for word in trained.search(photo).words if word.text == "STOUT")
    result = trained.search(ImageOps.mirror(photo))
    assert (result.verdict, result.results[0].id) == ("match", "kestrel-stout")
    assert next(w.box for w in result.words if w.text == "STOUT")[::2] == pytest.approx(
        (512 - right, 512 - left), abs=3
    )


def test_the_picture_in_a_screenshot_is_searched(trained):
    page = Image.new("RGB", (900, 1600), "white")
    page.paste(photograph(STOUT, 101), (120, 200))
    for line in range(8):
        ImageDraw.Draw(page).text((60, 850 + 80 * line), "Sunvale Orange and other news", "black", font_size=50)
    result = trained.search(page)
    assert (result.verdict, result.results[0].id) == ("match", "kestrel-stout")


def test_a_neighbours_barcode_settles_nothing_and_two_central_ones_are_a_choice(trained):
    codes = [trained.product(name).product.barcode for name in ("groveton-plum", "sunvale-mango")]
    bars = [
        Image.fromarray(np.asarray(zxingcpp.create_barcode(c, zxingcpp.BarcodeFormat.EAN13).to_image(scale=2)))
        for c in codes
    ]
    stout, nothing = photograph(STOUT, 101, 900), clutter(900, 900)
    for photo in (stout, nothing):
        photo.paste(bars[0], (670, 780))
    beside, alone = trained.search(stout), trained.search(nothing)
    assert (beside.results[0].id, beside.barcode, alone.verdict, alone.barcode) == ("kestrel-stout", None, "none", None)
    photo = clutter(900, 900)
    photo.paste(bars[0], (200, 400))
    photo.paste(bars[1], (480, 400))
    assert {choice.id for choice in trained.search(photo).choices} == {"groveton-plum", "sunvale-mango"}


def test_a_gs1_datamatrix_settles_the_answer(trained):
    link = f"(01)0{trained.product('groveton-plum').product.barcode}(17)280131"
    photo, code = clutter(800, 600), zxingcpp.create_barcode(link, zxingcpp.BarcodeFormat.DataMatrix, gs1=True)
    photo.paste(Image.fromarray(np.asarray(code.to_image(scale=8))), (300, 220))
    assert trained.search(photo).results[0].id == "groveton-plum"


@pytest.mark.parametrize("query", [{}, {"text": " "}, {"text": "a", "like": "b"}, {"text": "a", "top": 0}])
def test_a_senseless_query_is_refused(trained, query):
    with pytest.raises(InvalidError):
        trained.search(**query)


def test_a_new_catalog_is_empty_and_reading_it_creates_nothing(tmp_path):
    catalog = Catalog.open(tmp_path / "new")
    assert catalog.status().products == 0
    with pytest.raises(CatalogError, match="packlens index"):
        catalog.search(STOUT)
    assert not (tmp_path / "new").exists()
