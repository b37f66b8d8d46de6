import pytest

from covey.tables.read import load_table


@pytest.fixture
def load(tmp_path):
    """Save text or bytes as a file, and read it."""

    def load(content, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_table(path, **options)

    return load
