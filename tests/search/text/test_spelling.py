from decimal import Decimal

import pytest
from stockroom import picture

from packlens import Product
from packlens.errors import InvalidError
from packlens.search.text import matches, spelling

STOCK = (
    Product("KX-40417", "Apple juice 15 L", "Bravo", "Drinks > Juice", Decimal(9)),
    Product("KX-40418", "Apple juice 1.5 L", "Bravo", "Drinks > Juice", Decimal(2)),
    Product("mlk_1", "Färsk Standardmjölk 3%", "Arla", "Dairy", barcode="7730419", attributes={"Supplier": "Zenith"}),
    Product("oat-2", "Oat drink 2 L, pack of 1", "Oatly", "Drinks", description="Froths well in cappuccino"),
    Product("oat-1", "Oat drink 1 L, pack of 2", "Oatly", "Drinks", attributes={"Tags": "vegan, gluten-free"}),
    Product("press", "Juice press", "Kitchenette", "Tools"),
    Product("cups", "Cappuccino cups, set of 58213", "Kitchenette", "Tools"),
    Product("58213", "Red Bull", category="Drinks"),
    Product("bear", "Gummy bears and one bear"),
    Product("beer", "Wheat beer"),
    Product("T-1", "青山无糖草莓味酸奶家庭装"),
    Product("T-2", "无核红糖"),
    Product("T-3", "นมสดรสจืด"),
    Product("tee-s", "Linen shirt, small", "Loom", group="tee", in_stock=False),
    Product("tee-l", "Linen shirt, large", "Loom", group="tee"),
)


@pytest.fixture(scope="module")
def shop(stocked):
    return stocked(*STOCK)


def found(catalog, text, **options):
    return [hit.id for hit in catalog.search(text=text, **options).results]


@pytest.mark.parametrize(
    ("text", "first"),
    [
        *(
            ("KX-40418", "KX-40418"),
            ("kx40418", "KX-40418"),
            ("MLK_1", "mlk_1"),
            ("58213", "58213"),
            ("7730419", "mlk_1"),
        ),
        *(("apple juice 1.5 L", "KX-40418"), ("1500ml juice", "KX-40418"), ("apple juice 15l", "KX-40417")),
        *(("oat drink 1 L", "oat-1"), ("oat drink 200 cl", "oat-2"), ("juice 1,5", "KX-40418")),
        *(("farsk", "mlk_1"), ("mjölk", "mlk_1"), ("standardmj", "mlk_1"), ("redbull", "58213"), ("arla", "mlk_1")),
        *(
            ("jiuce pres", "press"),
            ("kitchennete cups", "cups"),
            ("wheat bear", "beer"),
            ("oat drink 1 L organic", "oat-1"),
        ),
        *(("froths", "oat-2"), ("cappuccino", "cups"), ("juice press", "press"), ("shirt large", "tee-l")),
        *(("无糖", "T-1"), ("酸奶 草莓", "T-1"), ("红糖", "T-2"), ("รสจืด", "T-3")),
    ],
)
def test_what_was_meant_comes_first_with_a_lead(shop, text, first):
    result = shop.search(text=text)
    assert (result.results[0].id, result.verdict) == (first, None)
    assert all(hit.score < result.results[0].score <= 1 for hit in result.results[1:])


def test_a_category_comes_before_a_title_that_mentions_it(shop):
    assert found(shop, "juice") == ["KX-40417", "KX-40418", "press"]


def test_a_variant_that_can_be_bought_leads_unless_the_words_name_another(shop):
    assert (found(shop, "shirt"), found(shop, "small shirt")) == (["tee-l"], ["tee-s"])


def test_a_list_of_products_is_ranked_alike_and_paged(shop):
    def listed(text, **options):
        page = shop.products(text=text, **options)
        return [each.product.id for each in page.products], page.next

    assert listed("jiuce", limit=2) == (["KX-40417", "KX-40418"], 2)
    assert listed("jiuce", limit=2, after=2) == (["press"], None)
    assert (listed("zenith"), listed("zenith", private=True)) == (([], None), (["mlk_1"], None))
    assert listed("shirt")[0] == ["tee-s", "tee-l"]


def test_a_known_word_is_not_taken_for_a_typo(shop):
    assert found(shop, "beer") == ["beer"]


@pytest.mark.parametrize(
    "text", ["xqzv tractor", "red sports car with spoiler", "电脑", "?!", "title:* OR (", "\0\ud800", "16 L"]
)
def test_words_that_match_nothing_are_answered_none(shop, text):
    result = shop.search(text=text)
    assert (result.verdict, result.results, result.hidden) == ("none", (), False)


def test_a_text_that_is_too_long_is_refused(shop):
    with pytest.raises(InvalidError, match="500 letters"):
        shop.search(text="milk " * 101)


def test_the_label_is_searched(shop):
    printed = max((word.text for word in shop.product("seed").photos[0].words), key=len)
    assert "seed" in found(shop, printed, top=50)


def test_only_published_attributes_count_for_a_shopper(stocked):
    catalog, without = stocked(*STOCK), stocked(*(Product(**vars(each) | {"attributes": {}}) for each in STOCK))
    for text in ("zenith", "zenit", "vegan", "oat vegan", "zenith arla"):
        assert catalog.search(text=text) == without.search(text=text)
    catalog.settings.put("shopfront", {"published": ["tags"]})
    assert found(catalog, "vegan") == found(catalog, "glutten free") == found(catalog, "veg") == ["oat-1"]
    assert found(catalog, "zenith") == []


def test_results_are_counted_under_every_filter_but_their_own(shop):
    assert shop.search(text="juice").facets == {
        "category": {"Drinks > Juice": 2, "Tools": 1},
        "brand": {"Bravo": 2, "Kitchenette": 1},
    }
    narrowed = shop.search(text="juice", brand="bravo")
    assert narrowed.facets == {"category": {"Drinks > Juice": 2}, "brand": {"Bravo": 2, "Kitchenette": 1}}
    assert shop.search(text="shirt").facets["brand"] == {"Loom": 1}
    for name, count in shop.search(text="drinks").facets["category"].items():
        assert len(found(shop, "drinks", category=name)) == count


def test_a_filter_that_hides_every_result_says_so(shop):
    result = shop.search(text="juice", brand="Oatly")
    assert (result.verdict, result.hidden, result.facets["brand"]["Bravo"]) == ("none", True, 2)


def test_words_beside_a_photo_choose_among_products_that_share_it(shop):
    assert shop.search(picture(0), text="weat beer").results[0].id == "beer"


@pytest.mark.parametrize("few", [100, 0])
def test_a_product_with_every_word_is_found_however_many_share_the_commonest(stocked, monkeypatch, few):
    monkeypatch.setattr(spelling, "_BUCKETS", 7)  # So that the keys take several aggregations.
    monkeypatch.setattr(matches, "_FEW", few)
    crowd = [Product(f"p{n}", f"Milk {'fresh' if n % 2 else 'whole'}", f"brand{n % 3}") for n in range(900)]
    catalog = stocked(*crowd, Product("last", "Milk, whole and fresh from the farm", "rare"))
    assert found(catalog, "fresh whole milk")[0] == "last"
    assert found(catalog, "milk", brand="rare") == ["last"]
    assert catalog.search(text="milk").facets["brand"] == {"brand0": 300, "brand1": 300, "brand2": 300, "rare": 1}
    assert len(found(catalog, "milk", top=700)) == 700
