"""A match needs the label to agree."""

import dataclasses
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from packlens import Catalog, Product
from packlens.demo import BRANDS, draw_bottle, photograph
from packlens.encoder.calibration import SHIPPED
from packlens.errors import InvalidError
from packlens.search.answer import Unstocked
from packlens.search.verdict import check

WINERY = dataclasses.replace(BRANDS[3], name="CASA OLMO")
STOUT = photograph(draw_bottle(BRANDS[2], "STOUT"), 101)


def wine(year):
    """The year is the smallest print of the label."""
    bottle = draw_bottle(WINERY, "RIOJA")
    ImageDraw.Draw(bottle).text((240, 490), str(year), WINERY.ink, anchor="mm", font_size=20)
    return bottle


def test_another_vintage_is_no_match_and_the_answer_names_both(catalog):
    catalog.add(Product("rioja", "Casa Olmo Rioja 2018"), [wine(2018)])
    stocked, other = (catalog.search(photograph(wine(year), 101, 900), explain=True) for year in (2018, 2021))
    assert (stocked.verdict, stocked.unstocked, stocked.results[0].evidence.contradicted) == ("match", None, {})
    assert (other.verdict, other.results[0].id, other.unstocked) == ("choose", "rioja", Unstocked("2021", "2018"))
    assert other.results[0].evidence.contradicted == {"2018": "2021"}
    catalog.add(Product("young", "Casa Olmo Rioja 2021"), [wine(2021)])
    now = catalog.search(photograph(wine(2021), 101, 900))
    assert (now.verdict, now.results[0].id) == ("match", "young")


def test_a_word_that_shares_most_letters_with_a_siblings_is_still_another(catalog, shop):
    catalog.remove("sunvale-mango")
    assert [catalog.search(photo).verdict for photo in shop.photos[2:4]] == ["choose", "choose"]


def test_a_number_is_not_found_within_a_longer_one(catalog):
    catalog.add(Product("eight", "Casa Olmo Aged 8"), [draw_bottle(WINERY, "AGED 8")])
    older = catalog.search(photograph(draw_bottle(WINERY, "AGED 18"), 101), explain=True)
    assert (older.verdict, older.results[0].evidence.contradicted) == ("choose", {"8": "18"})


def test_many_searches_at_once_do_not_wait_for_each_other(trained):
    with ThreadPoolExecutor(24) as shoppers:
        answers = list(shoppers.map(trained.search, [STOUT] * 24, timeout=120))
    assert {answer.results[0].id for answer in answers} == {"kestrel-stout"}


def test_removing_its_rivals_makes_a_sibling_no_match(catalog):
    for kind in ("stout", "porter", "wheat"):
        catalog.remove(f"kestrel-{kind}")
    result = catalog.search(STOUT)
    assert (result.verdict, result.results[0].id, result.unstocked) == (
        "choose",
        "kestrel-lager",
        Unstocked("", "Lager"),
    )


def test_a_back_label_is_found_by_its_words(trained):
    back = Image.new("RGB", (600, 800), "ivory")
    lines = [("GROVETON", 70), ("PLUM", 70), ("Keep cool after opening", 26), ("Not for children under three", 26)]
    for place, (text, size) in enumerate(lines):
        ImageDraw.Draw(back).text((300, 220 + 110 * place), text, "black", anchor="mm", font_size=size)
    result = trained.search(back)
    assert (result.verdict != "none", result.results[0].id) == (True, "groveton-plum")


SHARES = st.floats(0, 1)


@settings(derandomize=True, max_examples=50)
@given(likeness=st.floats(0, 3), overlay=SHARES, named=SHARES)
def test_no_picture_makes_up_for_a_word_in_anothers_place(likeness, overlay, named):
    values = dict.fromkeys(SHIPPED["words"], 0) | {"start": 1, "likeness": likeness, "overlay": overlay, "named": named}
    assert check({name: np.array([value]) for name, value in (values | {"replaced": 1}).items()}, SHIPPED) < 0.6


def test_the_evidence_is_given_only_on_request(trained):
    plain, explained = trained.search(STOUT), trained.search(STOUT, explain=True, top=11)
    assert {hit.evidence for hit in plain.results} == {None}
    assert all(hit.evidence for hit in explained.results)
    first, second = (hit.evidence for hit in explained.results[:2])
    assert first.chance * first.agrees == pytest.approx(plain.confidence, abs=1e-3)
    assert {"kestrel", "stout"} <= set(first.agreed) and "stout" in second.stray
    with pytest.raises(InvalidError, match="by a photo"):
        trained.search(text="stout", explain=True)


def test_match_from_is_the_searchs_or_else_the_shops(catalog):
    confidence = catalog.search(STOUT).confidence
    assert [catalog.search(STOUT, match_from=p).verdict for p in (confidence - 0.001, 1)] == ["match", "choose"]
    catalog.settings.put("shopfront", {"match_from": 1})
    assert [catalog.search(STOUT, match_from=p).verdict for p in (None, 0.8)] == ["choose", "match"]
    with pytest.raises(InvalidError, match="above 0 and at most 1"):
        catalog.search(STOUT, match_from=80)


def test_real_wines_are_matched_and_their_unstocked_siblings_are_not(data, tmp_path):
    with Catalog.open(tmp_path) as catalog:
        catalog.index(data / "wine" / "catalog.csv")
        catalog.train()
        kinds = catalog.evaluate(data / "wine" / "queries.csv").kinds
    assert kinds["present"].right_match.count >= 8
    assert kinds["sibling"].wrong_match.count <= 3
    assert kinds["absent"].wrong_match.count == 0 and kinds["absent"].absent_none.value >= 85
