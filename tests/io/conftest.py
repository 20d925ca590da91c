import pytest

from pca2vae.io import read


@pytest.fixture
def read_text(tmp_path):
    """Save text or bytes as a file, and read that file."""

    def write_and_read(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read(tmp_path / name, **options)

    return write_and_read
