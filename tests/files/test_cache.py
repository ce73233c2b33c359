import importlib
import os
import shutil
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from lab.core import cache
from lab.core.errors import LabError


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("LAB_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "prepared"


def builds(key="key"):
    """Whether asking for an entry builds it. Either way it must be right."""
    built = []
    entry = cache.cached(key, lambda: built.append(1) or {"numbers": np.arange(1000), "word": "good"})
    assert (entry["numbers"].tolist(), entry["word"]) == ([*range(1000)], "good")
    return bool(built)


def overwrite(path):
    time.sleep(0.02)  # a file's times move in ticks
    with path.open("r+b") as file:
        file.seek(4000)
        file.write(b"\x07")


DAMAGE = {
    "overwritten array": ("*.npy", overwrite),
    "cut array": ("*.npy", lambda path: os.truncate(path, 500)),
    "missing array": ("*.npy", Path.unlink),
    "changed value": (cache.INDEX, lambda path: path.write_bytes(path.read_bytes().replace(b"good", b"gold"))),
    "empty index": (cache.INDEX, lambda path: os.truncate(path, 0)),
}


@pytest.mark.parametrize("checked_bytes", [0, cache.ALWAYS_CHECKED_BYTES])
@pytest.mark.parametrize("kind", DAMAGE)
def test_a_damaged_entry_is_built_again(root, monkeypatch, kind, checked_bytes):
    monkeypatch.setattr(cache, "ALWAYS_CHECKED_BYTES", checked_bytes)
    pattern, damage = DAMAGE[kind]
    assert [builds(), builds()] == [True, False]
    damage(next(root.rglob(pattern)))
    assert [builds(), builds()] == [True, False]
    assert len([*root.rglob("*.npy")]) == 1


def test_a_large_untouched_array_is_not_read_through(root, monkeypatch):
    monkeypatch.setattr(cache, "ALWAYS_CHECKED_BYTES", 0)
    builds()
    monkeypatch.delattr(cache, "_crc")
    assert not builds()


def test_an_array_that_windows_keeps_mapped_is_never_written_over(root, monkeypatch):
    builds()
    overwrite(mapped := next(root.rglob("*.npy")))
    before = mapped.read_bytes()
    monkeypatch.setattr(shutil, "rmtree", lambda *_, **__: None)
    assert [builds(), builds()] == [True, False]
    assert mapped.read_bytes() == before


@pytest.mark.parametrize("edited", ["model/helper.py", "model/parts/helper.py", "formats/tables/rows.py"])
def test_an_edit_of_the_code_meets_no_stale_entry(root, tmp_path, monkeypatch, edited):
    assert (cache.READERS / "text.py").is_file()
    monkeypatch.setattr(cache, "READERS", tmp_path / "formats")
    for name, code in [
        ("model/__init__.py", "calls = []\ndef build(): return calls.append(1) or {}"),
        (edited, "a = 1"),
    ]:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "model", None)  # so that it is forgotten afterwards
    del sys.modules["model"]
    model = importlib.import_module("model")
    for code, calls in [("a = 1", 1), ("a = 1", 1), ("a = 2", 2)]:
        Path(edited).write_text(code)
        cache.cached("key", model.build)
        assert len(model.calls) == calls


def test_entries_go_after_a_month_without_use(root):
    builds("used")
    builds("unused")
    (root / "abandoned").mkdir()
    (root / "abandoned" / "half.npy").touch()
    for path in root.rglob("*"):
        os.utime(path, (0, time.time() - cache.KEPT_SECONDS - 60))
    assert [builds("used"), builds("new"), builds("used"), builds("unused")] == [False, True, False, True]
    assert not (root / "abandoned").exists()


def test_a_cache_that_cannot_be_made_names_the_remedy(root):
    root.parent.touch()
    with pytest.raises(LabError, match="Set LAB_CACHE"):
        builds()
