from discreet.model import kernels


def test_a_kernel_is_compiled_where_no_folder_can_cache_it(monkeypatch, caplog):
    monkeypatch.setattr("numba.core.caching.CacheImpl._locator_classes", [])
    try:
        assert kernels.kernel(lambda number: number + 1)(1) == 2
    finally:
        kernels._say_uncached.cache_clear()
    assert "NUMBA_CACHE_DIR" in caplog.text
