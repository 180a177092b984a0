import pytest

import clustlife_nb as cl


@pytest.fixture
def read_text(tmp_path):
    """Save text or bytes as a file and read that."""

    def read(content, name="fixes.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return cl.read(path, **options)

    return read
