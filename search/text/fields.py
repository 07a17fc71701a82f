"""What the full-text index holds of a product."""

import re
from collections.abc import Iterable

import tantivy

from packlens.encoder.words.terms import terms
from packlens.indexer.store.products import StoredProduct, code, folded
from packlens.indexer.store.profiles import Profile
from packlens.search.text.words import Word, compounds, words

LAYOUT = 1  # Raise it when a product is indexed differently, so that stored indexes are built anew.
BITS = 48  # So many powers of two add up exactly in a float.
_USUAL_SHARE = 0.3  # A word that fewer of a product's photos show is a misreading, or on a neighbour's label.
_MAX_TEXT = 20_000


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder().add_integer_field("key", indexed=True, fast=True)
    builder.add_integer_field("bit", fast=True).add_integer_field("exact", indexed=True)
    for name in ("title", "brand", "category", "codes", "compounds", "description", "label", "every_attribute"):
        builder.add_text_field(name, tokenizer_name="whitespace", index_option="freq" if name == "title" else "basic")
    return builder.add_json_field("attributes", tokenizer_name="whitespace", index_option="basic").build()


SCHEMA = _schema()


def attribute_field(name: str) -> str:
    """Each attribute has its own, so that publishing one takes no new index."""
    return f"attributes.{_attribute_key(name)}"


def exact(kind: str, text: str) -> int:
    """The number under which a whole "id", "code", "title" or "category" is found."""
    if kind == "code":
        text = folded(text)
    elif kind != "id":
        text = " ".join(word.text for word in words(text)) or folded(text)
    return code(f"{kind} {text}")


def document(stored: StoredProduct, profile: Profile) -> tantivy.Document:
    product = stored.product
    texts = {name: getattr(product, name) for name in ("title", "brand", "category", "description")}
    texts |= {"codes": f"{product.id} ; {product.barcode}", "label": _label(profile, product.brand, product.title)}
    found = {name: words(text[:_MAX_TEXT]) for name, text in texts.items()}
    attributes = {_attribute_key(name): _joined(words(text[:_MAX_TEXT])) for name, text in product.attributes.items()}
    entry = tantivy.Document()
    for name, each in found.items():
        entry.add_text(name, _joined(each))
    for name in ("title", "brand", "category"):
        entry.add_text("compounds", " ".join(compounds(found[name])))
    entry.add_text("every_attribute", " ".join(attributes.values()))
    entry.add_json("attributes", attributes)
    wholes = [("id", product.id), ("code", product.id), *(("code", each) for each in product.barcode.split(";"))]
    wholes += [("title", product.title), ("title", f"{product.brand} {product.title}")]
    wholes += [("category", name) for name in {product.category, *re.split("[>/›»]", product.category)}]
    for number in {exact(kind, text) for kind, text in wholes if text.strip()}:
        entry.add_integer("exact", number)
    entry.add_integer("key", stored.key)
    entry.add_integer("bit", 1 << stored.key % BITS)
    return entry


def _attribute_key(name: str) -> str:
    return f"a{abs(code(folded(name)))}"


def _joined(found: Iterable[Word]) -> str:
    return " ".join(text for word in found for text in (word.text, *word.parts))


def _label(profile: Profile, brand: str, title: str) -> str:
    """Readers miss decimal marks, so a label's short numbers would confuse 1.5 with 15."""
    named = set(terms(f"{brand} {title}"))
    usual = (term for term, share in profile.items() if share >= _USUAL_SHARE and term not in named)
    return " ; ".join(term for term in usual if not re.fullmatch(r"\d{1,3}|\d+%", term))
