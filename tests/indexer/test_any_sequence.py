"""Whatever a source and its manager do, listing everything again gives the manager's work back, and nothing leaks."""

import contextlib
import functools
import random

import pytest
from stockroom import picture

from packlens import photos
from packlens.encoder.extractor import Extractor
from packlens.errors import NotFoundError, SourceError
from packlens.records import as_json

IDS = [f"p{number}" for number in range(5)]
SIDES = ("front", "back")
STEPS = 60


@pytest.fixture(autouse=True)
def each_picture_is_extracted_once(monkeypatch):
    """The photos differ only in bytes after the JPEG's end, so the real networks need to see the picture just once."""
    extract, seen = Extractor.catalog_features, {}

    @functools.wraps(extract)
    def remembered(self, pictures, *rest):
        for pixels in pictures:
            if pixels.tobytes() not in seen:
                [seen[pixels.tobytes()]] = extract(self, [pixels], None)
        return [seen[pixels.tobytes()] for pixels in pictures]

    monkeypatch.setattr(Extractor, "catalog_features", remembered)


class Shop:
    """A source, a manager, and a plain record of what the manager has done."""

    def __init__(self, catalog, folder, seed):
        self.catalog, self.folder, self.random = catalog, folder, random.Random(seed)
        self.titles, self.removed = {}, set()
        self.added = {name: set() for name in IDS}
        self.hidden_files, self.hidden_hashes = set(), set()
        self.files = {}  # By the hash of any bytes that a file has had.
        for name in IDS:
            for side in SIDES:
                self.redraw(f"{name}-{side}.jpg")
        self.list_all()
        self.list_all()  # So that an undo leaves the products there.

    def new_photo(self):
        return picture(0) + self.random.randbytes(8)

    def redraw(self, file=None):
        file, data = file or f"{self.random.choice(IDS)}-{self.random.choice(SIDES)}.jpg", self.new_photo()
        (self.folder / file).write_bytes(data)
        self.files[photos.content_hash(data)] = file

    def text(self, files, drafts=()):
        self.price = self.random.randint(100, 999)
        rows = (f"{file[:2]},T{self.price},{file[:2] not in drafts},{file},{self.price}\n" for file in files)
        return "id,title,published,image,price\n" + "".join(rows)

    def run(self, text):
        (self.folder / "feed.csv").write_text(text)
        self.catalog.index(self.folder / "feed.csv", name="feed", prune=True, confirmed=True)

    def list_all(self):
        self.run(self.text(sorted(set(self.files.values()))))

    def list_some(self):
        files = self.random.sample(sorted(set(self.files.values())), self.random.randint(1, 8))
        self.run(self.text(files, drafts=self.random.sample(IDS, 1)))

    def list_broken(self):
        text, before = self.text(sorted(set(self.files.values()))), self.catalog.status().revision
        cut = text[: self.random.randrange(40, len(text))].rstrip()
        with pytest.raises(SourceError):
            self.run(cut + self.random.choice(["", "<br />\n<b>Fatal error</b>: out of memory<br />\n"]))
        assert self.catalog.status().revision == before

    def undo(self):
        with contextlib.suppress(NotFoundError):
            self.catalog.undo()

    def bring_back(self):
        for product in self.catalog.withdrawn()[:1]:
            if product.cause != "removed":
                self.catalog.bring_back(product.id)

    def retitle(self, name):
        self.titles[name] = f"Mine {self.random.random()}"
        self.catalog.edit(name, title=self.titles[name])

    def add_photo(self, name):
        data, private = self.new_photo(), self.random.random() < 0.5
        self.catalog.edit(name, add_photos=[data], private=private)
        self.added[name].add(photos.content_hash(data))
        self.hidden_hashes |= {photos.content_hash(data)} if private else set()

    def learn(self, name):
        note = self.catalog.feedback.send(name, photo=picture(0), crop=(0, 0, 1, 0.9))
        digest = photos.content_hash(self.catalog.feedback.photo(note.id))
        self.catalog.feedback.accept(note.id, confirmed=True)
        self.added[name].add(digest)
        self.hidden_hashes.add(digest)

    def hide_photo(self, name):
        if listed := sorted(self.public(name) & self.files.keys(), key=self.files.get):
            digest = self.random.choice(listed)
            self.catalog.edit(name, **{self.random.choice(["make_private", "remove_photos"]): [digest]})
            self.hidden_files.add(self.files[digest])

    def remove(self, name):
        if not self.removed:
            self.catalog.remove(name)
            self.removed.add(name)

    def live(self):
        return sorted({listed.product.id for listed in self.catalog.products().products}.intersection(IDS))

    def public(self, name):
        return {photo.image for photo in self.catalog.product(name).photos}

    def step(self):
        imports = [self.list_all, self.list_some, self.list_some, self.list_broken, self.redraw, self.redraw]
        actions = [*imports, self.undo, self.undo, self.bring_back]
        for name in self.random.sample(live := self.live(), min(1, len(live))):
            edits = (self.retitle, self.add_photo, self.learn, self.hide_photo, self.remove)
            actions += [functools.partial(edit, name) for edit in edits]
        self.random.choice(actions)()

    def require_privacy(self):
        shown = str(as_json([self.catalog.products(), *map(self.catalog.product, self.live())]))
        assert self.removed.isdisjoint(self.live())
        for digest in self.hidden_hashes | {digest for digest, file in self.files.items() if file in self.hidden_files}:
            with pytest.raises(NotFoundError):
                self.catalog.image(digest)
            assert f"'image': '{digest}'" not in shown


@pytest.mark.parametrize("seed", range(4))
def test_listing_everything_again_gives_the_work_back_and_nothing_private_is_ever_shown(local, tmp_path, seed):
    shop = Shop(local, tmp_path, seed)
    for _ in range(STEPS):
        shop.step()
        shop.require_privacy()
    shop.list_all()
    shop.require_privacy()
    assert shop.live() == sorted(set(IDS) - shop.removed)
    for name in shop.live():
        detail = local.product(name, private=True)
        assert (detail.product.title, detail.price) == (shop.titles.get(name, f"T{shop.price}"), shop.price)
        assert shop.added[name] <= {photo.image for photo in detail.photos}
        shown = [tmp_path / file for side in SIDES if (file := f"{name}-{side}.jpg") not in shop.hidden_files]
        expected = {photos.content_hash(file.read_bytes()) for file in shown} | shop.added[name]
        assert shop.public(name) == expected - shop.hidden_hashes
    assert not [repair for repair in local.check().repairs if "index file" not in repair]
