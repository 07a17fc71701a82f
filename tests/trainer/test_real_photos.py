from packlens import Catalog


def test_training_tells_kinds_of_apple_apart(data, tmp_path):
    with Catalog.open(tmp_path) as catalog:
        catalog.index(data / "apples" / "train.csv")
        before = catalog.evaluate(data / "apples" / "val.csv").product
        assert catalog.train().trained
        after = catalog.evaluate(data / "apples" / "val.csv").product
    assert after.map > max(80, before.map + 20)
    assert after.top1 >= before.top1
