"""The full-text index against the change log of both databases."""

from stockroom import picture

from packlens import Catalog, Product


def test_another_machine_finds_each_edit_by_its_words_at_once(stock, location, opened):
    with Catalog.open(stock / "catalog") as original:
        original.backup(location)
    reader, writer = opened(location), opened(location)

    def found(text):
        return [hit.id for hit in reader.search(text=text).results]

    assert found("plum jam")[0] == "jam"
    writer.edit("jam", title="Quince jelly", attributes={"Origin": "Portugal"})
    assert (found("quince"), found("portugal")) == (["jam"], [])
    writer.settings.put("shopfront", {"published": ["origin"]})
    assert found("portugal") == ["jam"]
    writer.add(Product("paste", "Quince paste"), [picture(0)])
    writer.remove("jam")
    assert found("quince") == ["paste"]
