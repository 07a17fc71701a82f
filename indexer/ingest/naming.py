"""The name under which the catalog knows a source. It shows in reports and metrics, so it tells no path or secret."""

from pathlib import Path, PureWindowsPath

from packlens.errors import InvalidError
from packlens.indexer.sources.locations import hashed, is_absolute, is_url, without_secrets
from packlens.indexer.store import imports, products
from packlens.indexer.store.database import Store
from packlens.indexer.store.imports import SourceStatus


def identify(store: Store, location: str, given: str | None) -> tuple[str, SourceStatus | None]:
    """A source's name, and its status if the catalog knows it.

    Of a path or URL, the file's name or the host is kept, with a hash of all of it. A source that the catalog has under
    its whole path or URL keeps that name.
    """
    whole = products.escaped(given or (location if is_url(location) else str(Path(location).resolve())))
    names = [whole]
    if is_url(whole):
        lasting = without_secrets(whole)
        origin = "/".join(lasting.partition("#")[0].split("/")[:3])
        names += [lasting, f"{origin}#{hashed(lasting)}"]
    elif is_absolute(whole):
        names += [f"{PureWindowsPath(whole).name}#{hashed(whole)}"]
    if store.exists():
        with store.read() as connection:
            for name in names:
                if name != products.BY_HAND and (status := imports.find(connection, name)):
                    return name, status
    if names[-1] == products.BY_HAND or len(names[-1]) > products.MAX_KEY_LENGTH:
        raise InvalidError(
            f"Name the source with --source, in up to {products.MAX_KEY_LENGTH} characters "
            f"and not '{products.BY_HAND}'."
        )
    return names[-1], None
