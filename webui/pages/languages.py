"""The shopper's language. Translations are .po files, compiled when the server starts."""

import io
from pathlib import Path

from babel import Locale, UnknownLocaleError
from babel.messages.mofile import write_mo
from babel.messages.pofile import PoFileError, read_po
from babel.support import NullTranslations, Translations
from flask import Flask, Response, g, request
from flask_babel import Babel, Domain, get_locale

from packlens.errors import InvalidError

SHIPPED = Path(__file__).parent.parent / "translations"
_ENGLISH = Locale("en")


class _Languages(Domain):
    """A later folder's messages take the place of an earlier one's."""

    def __init__(self, folders: list[Path]) -> None:
        super().__init__()
        self._by_name: dict[str, NullTranslations] = {"en": NullTranslations()}
        for file in (file for folder in folders for file in sorted(folder.glob("*.po"))):
            name, messages = _compiled(file)
            if earlier := self._by_name.get(name):
                messages.add_fallback(earlier)
            self._by_name[name] = messages

    def get_translations(self) -> NullTranslations:
        return self._nearest(get_locale() or _ENGLISH) or self._by_name["en"]

    def wanted(self) -> Locale:
        """The first of the browser's languages that there are words for, with its region's way to write prices."""
        if request.path.startswith(("/manage", "/api/")):
            return _ENGLISH
        g.translated = True
        for tag in (tag for tag, quality in request.accept_languages[:20] if quality):
            # A language may be known where its pairing with a region is not.
            if (locale := _parsed(tag) or _parsed(tag.partition("-")[0])) and self._nearest(locale):
                return locale
        return _ENGLISH

    def _nearest(self, locale: Locale) -> NullTranslations | None:
        names = (str(locale), f"{locale.language}_{locale.script}", locale.language)
        return next((self._by_name[name] for name in names if name in self._by_name), None)


def _parsed(tag: str) -> Locale | None:
    try:
        return Locale.parse(tag[:35].replace("-", "_"))
    except (ValueError, UnknownLocaleError):
        return None


def _compiled(file: Path) -> tuple[str, Translations]:
    if not (locale := _parsed(file.stem)):
        raise InvalidError(f"{file}: is not named after a language, as it.po or pt_BR.po are.")
    try:
        catalog = read_po(io.BytesIO(file.read_bytes().removeprefix(b"\xef\xbb\xbf")), locale, abort_invalid=True)
    except (OSError, ValueError, PoFileError) as error:
        raise InvalidError(f"{file}: cannot be read as a .po file: {error}") from error
    for message, errors in catalog.check():
        raise InvalidError(f"{file}, line {message.lineno}: {errors[0]}.")
    write_mo(compiled := io.BytesIO(), catalog)
    return str(locale), Translations(io.BytesIO(compiled.getvalue()))


def translate(app: Flask, own: Path | None) -> None:
    languages = _Languages([SHIPPED, own] if own else [SHIPPED])
    Babel(app, locale_selector=languages.wanted).domain_instance = languages
    app.jinja_env.globals["language"] = get_locale
    app.jinja_env.filters["tag"] = lambda locale: str(locale).replace("_", "-")

    @app.after_request
    def vary(response: Response) -> Response:
        if g.get("translated"):
            response.vary.add("Accept-Language")
        return response
