import numpy as np
import pytest
import zxingcpp

from packlens.barcodes import gtin, gtins_in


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


@pytest.mark.parametrize(
    ("kind", "content"),
    [
        ("EAN13", "4006381333931"),
        ("DataBar", "(01)04006381333931"),
        *((kind, "(01)04006381333931(17)280331(10)A42") for kind in ("DataMatrix", "Code128", "QRCode", "DataBarExp")),
        ("DataMatrix", "(10)0112345678901231(01)04006381333931"),
        ("QRCode", "https://id.example/01/04006381333931/10/A42?17=280331"),
        ("QRCode", "HTTPS://SHOP.EXAMPLE/EN/01/04006381333931"),
        ("DataMatrix", "https://shop.example/01/2028/gtin/4006381333931#top"),
    ],
)
def test_a_drawn_code_of_any_kind_gives_its_gtin(kind, content):
    code = zxingcpp.create_barcode(content, getattr(zxingcpp.BarcodeFormat, kind), gs1="(10)" in content)
    [scanned] = zxingcpp.read_barcodes(np.pad(code.to_image(scale=4), 40, constant_values=255))
    assert gtins_in(scanned.text) == ["04006381333931"]


@pytest.mark.parametrize("text", ["010400638133393117280331", "]d2010400638133393110A42", "10A42\x1d0104006381333931"])
def test_a_hand_scanners_text_gives_its_gtin(text):
    assert gtins_in(text) == ["04006381333931"]


@pytest.mark.parametrize(
    ("label", "listed"),
    [("2312345012500", "2312345000002"), ("2312345712509", "2312345700001"), ("212345804995", "212345000007")],
)
def test_a_scales_label_is_looked_up_as_it_is_and_then_without_its_value(label, listed):
    first, *others = gtins_in(label)
    assert first == gtin(label)
    assert gtin(listed) in others


@pytest.mark.parametrize(
    "text",
    ["", "(01)04006381333932", "(00)340063813339310005", "https://a.example/?next=/01/04006381333931", "WIFI:S:shop;;"],
)
def test_other_codes_stand_for_no_gtin(text):
    assert gtins_in(text) == []
