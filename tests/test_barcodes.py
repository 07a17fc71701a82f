import pytest

from packlens.barcodes import gtin


@pytest.mark.parametrize(
    "text",
    [
        *("036000291452", "0036000291452", "00036000291452", "36000291452", "'036000291452"),
        *(" 0 36000 29145 2 ", "0-36000-29145-2", "36000291452.0", "36,000,291,452", "3.6000291452E+10"),
        "０３６０００２９１４５２",
    ],
)
def test_every_spelling_of_a_upc_is_equal(text):
    assert gtin(text) == "00036000291452"


@pytest.mark.parametrize(
    ("short", "long"),
    [
        ("04252614", "042100005264"),
        ("4252614", "042100005264"),
        ("01234531", "012300000451"),
        ("01234543", "012340000053"),
        ("01234565", "012345000065"),
    ],
)
def test_upc_e_equals_its_upc_a(short, long):
    assert gtin(short) == gtin(long) == "00" + long


def test_ean_8_and_ean_13_are_padded():
    assert (gtin("96385074"), gtin("4006381333931")) == ("00000096385074", "04006381333931")


@pytest.mark.parametrize("text", ["", "17", "036000291453", "0" * 13, "ABC036000291452", "4.00638E+12", "1" * 15])
def test_anything_else_is_no_gtin(text):
    assert gtin(text) == ""
