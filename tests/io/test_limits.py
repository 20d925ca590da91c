"""Data that is too large is refused before it is loaded."""

import pytest

from pca2vae.errors import UserError
from pca2vae.io import limits
from pca2vae.support import memory

CLEAN = "a,b,c\n1.5,2,-3\n4,5.25,6\n7,8,1000.5\n"


def test_a_containers_memory_limit_counts(tmp_path, monkeypatch):
    files = {"max": "1000000\n", "current": "900000\n", "stat": "anon 5\ninactive_file 300000\n"}
    for name, text in files.items():
        (tmp_path / f"memory.{name}").write_text(text)
    monkeypatch.setattr(memory, "CGROUP", tmp_path)
    assert memory.free_memory() == 400_000


def test_limits_refuse_with_the_figure(read_text, monkeypatch):
    with pytest.raises(UserError, match="1,000,001 features are over the limit"):
        limits.check_shape(10, 1_000_001)
    with pytest.raises(UserError, match=r"about 24000\.0 GB of memory"):
        limits.check_shape(1_000_000, 1_000_000)
    monkeypatch.setattr(limits, "MAX_ROWS", 2)
    with pytest.raises(UserError, match="over the limit of 2"):
        read_text(CLEAN)
