from packlens import Catalog


def test_training_tells_kinds_of_apple_apart_and_matches_them_without_print(data, tmp_path):
    with Catalog.open(tmp_path) as catalog:
        catalog.index(data / "apples" / "train.csv")
        before = catalog.evaluate(data / "apples" / "val.csv").product
        assert catalog.train().trained
        after = catalog.evaluate(data / "apples" / "val.csv")
    assert after.product.map > max(80, before.map + 20)
    assert after.product.top1 >= before.top1
    assert after.answers.right_match.value >= 20 and after.match_precision >= 90


def test_one_shop_photo_among_packshots_harms_nothing_before_or_after_training(data, tmp_path):
    def scores():
        evaluation = catalog.evaluate(data / "cartons" / "val.csv")
        assert evaluation.match_precision == 100
        return evaluation.answers.top1.count, evaluation.answers.right_match.count

    with Catalog.open(tmp_path) as catalog:
        catalog.index(data / "cartons" / "packshots.csv")
        catalog.train()
        first, matched = scores()
        catalog.edit(
            "Arla-Standard-Milk", add_photos=[data / "cartons/train/Arla-Standard-Milk/Arla-Standard-Milk_001.jpg"]
        )
        untrained = scores()
        catalog.train()
        assert matched >= 20
        assert all(now[0] >= first - 2 and now[1] >= matched - 2 for now in (untrained, scores()))
