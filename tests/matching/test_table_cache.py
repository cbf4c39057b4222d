import numpy as np
import pytest

from panguan.matching.table_cache import load_or_build_arrays


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("PANGUAN_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def load_cached_value(value):
    return load_or_build_arrays("table", lambda: {"values": np.full(100, value)})["values"][0]


def test_table_is_built_once(cache_directory):
    assert [load_cached_value(1), load_cached_value(2)] == [1, 1]
    assert len(list(cache_directory.iterdir())) == 1


@pytest.mark.parametrize("corrupt", [lambda data: b"", lambda data: data[:200], lambda d: d[:400] + b"x" + d[401:]])
def test_corrupt_cache_is_rebuilt(cache_directory, corrupt):
    load_cached_value(1)
    (path,) = cache_directory.iterdir()
    path.write_bytes(corrupt(path.read_bytes()))
    assert [load_cached_value(2), load_cached_value(3)] == [2, 2]


def test_table_is_rebuilt_when_the_cache_is_not_writable(cache_directory):
    cache_directory.write_text("a regular file at the path of the cache directory", encoding="utf-8")
    assert [load_cached_value(1), load_cached_value(2)] == [1, 2]
