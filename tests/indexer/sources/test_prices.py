from decimal import Decimal

import pytest


def table(*prices, header="price"):
    return f"image\t{header}\n" + "".join(f"{row}.jpg\t{price}\n" for row, price in enumerate(prices))


@pytest.mark.parametrize(
    ("cell", "amount", "currency"),
    [
        ("12,50 €", "12.5", "EUR"),
        ("$1,299.00", "1299", "$"),
        ("1.299,00 eur", "1299", "EUR"),
        ("1\u202f299,5 kr", "1299.5", "kr"),
        ("CHF 1'299.-", "1299", "CHF"),
        ("₹1,23,456", "123456", "INR"),
        ("￥１,２００", "1200", "¥"),
        ("0,125", "0.125", ""),
        ("1.25E+01", "12.5", ""),
        ("0", "0", ""),
    ],
)
def test_a_price_keeps_its_meaning(read, cell, amount, currency):
    product = read(table(cell)).entries[0].product
    assert (product.price, product.currency) == (Decimal(amount), currency)


@pytest.mark.parametrize(("other", "amount"), [("2.50", "1299"), ("2,50", "1.299")])
def test_the_column_decides_what_a_comma_means(read, other, amount):
    assert read(table("1,299", other)).entries[0].product.price == Decimal(amount)


@pytest.mark.parametrize("others", [["5"], ["2.50", "2,50"]])
def test_an_ambiguous_price_is_not_guessed(read, others):
    [problem] = read(table("1,299", *others)).problems
    assert "row 2: the price '1,299' could be 1299 or 1.299" in str(problem)


@pytest.mark.parametrize("cell", ["2 for 5", "10-12", "-5", "(5)", "5k", "12 50", "1.2.3", "from 5", "50%", "€5 USD"])
def test_what_is_not_one_amount_is_a_problem(read, cell):
    listing = read(table(cell))
    assert listing.entries == ()
    assert f"'{cell}'" in listing.problems[0].cause


def test_the_header_may_give_the_currency_and_a_price_may_be_missing(read):
    first, second = (entry.product for entry in read(table("5", "n/a", header="Price (SEK)")).entries)
    assert (first.price, first.currency, second.price) == (5, "SEK", None)
