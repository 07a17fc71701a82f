import pytest

from packlens.errors import SourceError
from packlens.indexer.sources import read_queries
from packlens.indexer.sources.queries import LabelledPhoto
from packlens.records import PhotoLink
from packlens.search.evaluation import labels

STOCK = {"oat": "Drinks", "soy": "Drinks", "a|b": "Tea", "Tea/green": "Tea"}


@pytest.fixture
def read(tmp_path):
    def written(content, **options):
        (tmp_path / "q.csv").write_text(content)
        return read_queries(tmp_path / "q.csv", **options)

    return written


def in_folders(root, *files):
    for file in files:
        (root / file).parent.mkdir(parents=True, exist_ok=True)
        (root / file).touch()
    return read_queries(root)


def test_a_chosen_column_wins_over_its_usual_meaning(read, tmp_path):
    assert read("image,id,kind\na,007,\nb,,Tea\n", columns={"category": "kind"}) == [
        LabelledPhoto(PhotoLink(str(tmp_path / "a"), 2), ("007",)),
        LabelledPhoto(PhotoLink(str(tmp_path / "b"), 3), (), "Tea"),
    ]


def test_several_ids_and_absent_photos(read):
    queries = read("image,Kind,IDs\na,present,1 | 2\nb,Absent.,\nc,sibling,\n")
    assert [(query.products, query.absent) for query in queries] == [(("1", "2"), False), ((), True), ((), True)]


@pytest.mark.parametrize("header", ["x0;y0;x1;y1", "x1;y1;x2;y2", "X_min;Y_min;X_max;Y_max", "left;top;right;bottom"])
def test_a_box_under_its_usual_headers(read, header):
    boxed, whole = read(f"image;id;{header}\na;1;0;20.0;300,5;4E+02\nb;1;;;;\n")
    assert (boxed.box, whole.box) == ((0, 20, 300.5, 400), None)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("image,title\na,Tea\n", "has no id or category column"),
        ("image,id\n", "lists no photos"),
        ("image,id\na,1\n,2\n", "row 3: has no image"),
        ("image,id\n../a,1\n", "row 2: the image is outside"),
        ("image,id,kind\na,,present\n", "row 2: has no id and no category.*'absent'"),
        ("image,id,x0,y0,x1\na,1,0,0,99\n", "y1 is missing"),
        ("image,id,x0,y0,x1,y1\na,1,0.1,0.1,0.9,0.9\n", "row 2: the box .* in pixels"),
        ("image,id,x0,y0,x1,y1\na,1,500,500,80,200\n", "row 2: the box"),
        ("image,id,x0,y0,x1,y1\na,1,0,0,80,\n", "row 2: the box"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(read, tmp_path, content, message):
    with pytest.raises(SourceError, match=message):
        read(content, confine=tmp_path)


def test_labels_that_match_nothing_are_shown_beside_the_catalogs(read, tmp_path):
    with pytest.raises(SourceError, match=r"no such categories: 'Dairy', 'Fruit'. Its categories are 'Drinks', 'Tea'"):
        labels.check(read("image,category\na,Dairy\nb,Fruit\n"), STOCK)
    with pytest.raises(SourceError, match=r"none of the ids 'rice'. Its ids are 'oat'"):
        labels.check(read("image,id\na,rice\n"), STOCK)
    with pytest.raises(SourceError, match=r"no such categories: 'oat'.*--folders product"):
        labels.check(in_folders(tmp_path / "by-product", "oat/x.jpg"), STOCK)


def test_a_level_that_matches_nothing_is_not_scored(read):
    checked = labels.check(read("image,id,category\na,oat,Dairy\nb,rice,Dairy\nc,,Dairy\n"), STOCK)
    assert list(map(labels.right_labels, checked.queries)) == [{"product": ("oat",)}, {"product": ("rice",)}]
    assert all(word in " ".join(checked.warnings) for word in ("'rice'", "'Dairy'", "Left out"))


def test_folders_name_plain_ids_and_an_id_may_hold_a_bar(read, tmp_path):
    checked = labels.check(in_folders(tmp_path / "nested", "Drinks/oat/x.jpg", "Tea/green/x.jpg"), STOCK)
    assert [query.products for query in checked.queries] == [("oat",), ("Tea/green",)]
    assert checked.warnings == ("Ids were read without their folders: 'Drinks/oat' as 'oat'.",)
    checked = labels.check(read("image,id\na,a|b\nb,oat|soy\n"), STOCK)
    assert ([query.products for query in checked.queries], checked.warnings) == ([("a|b",), ("oat", "soy")], ())


def test_a_stocked_product_cannot_be_marked_absent(read):
    [query] = labels.check(read("image,id,kind,category\na,rice,absent,Grain\n"), STOCK).queries
    assert (query.absent, labels.right_labels(query)) == (True, {})
    with pytest.raises(SourceError, match=r"a \(row 2\): is marked 'absent', but the catalog has 'oat'"):
        labels.check(read("image,id,kind\na,oat,absent\n"), STOCK)


def test_a_box_without_a_label_is_left_out(read):
    checked = labels.check(read("image,id,x0,y0,x1,y1\na,oat,0,0,90,90\na,,90,0,180,90\n"), STOCK)
    assert ([query.product for query in checked.queries], len(checked.warnings)) == (["oat"], 1)
