from pathlib import Path

from valcard import paths
from valcard.engines.mixed import cache, elimination


def test_kernels_are_cached_outside_the_installation():
    cache.compile_kernels()
    assert cache.is_compiled()
    assert Path(elimination.by_unit.stats.cache_path).is_relative_to(paths.cache_directory())
    assert not list(paths.PACKAGE.rglob("*.nbi"))


def test_an_empty_cache_needs_compiling(tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "cache_directory", lambda: tmp_path)
    assert not cache.is_compiled()
