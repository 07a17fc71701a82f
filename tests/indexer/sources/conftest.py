import pytest

from packlens.indexer.sources import read_source


@pytest.fixture
def write(tmp_path):
    """Save text or bytes under a name that says nothing of the format."""

    def write(content, name="source"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(write):
    return lambda content, **options: read_source(write(content), **options)
