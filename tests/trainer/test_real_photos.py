from packlens import Catalog


def test_training_tells_kinds_of_apple_apart_and_matches_them_without_print(data, tmp_path):
    with Catalog.open(tmp_path) as catalog:
        catalog.index(data / "apples" / "train.csv")
        before = catalog.evaluate(data / "apples" / "val.csv").product
        assert catalog.train().trained
        after = catalog.evaluate(data / "apples" / "val.csv")
    assert after.product.map > max(80, before.map + 20)
    assert after.product.top1 >= before.top1
    assert after.answers.right_match.value >= 30 and after.match_precision >= 90
