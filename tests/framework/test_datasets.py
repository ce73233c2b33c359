import functools
import hashlib
import http.server
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import lab
from lab.core import cache
from lab.core.errors import LabError
from lab.formats import datasets


@pytest.fixture
def server(short_text, monkeypatch):
    """Serves `short_text` on loopback as the dataset shakespeare."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=short_text.parent)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()

        def publish(content):
            url = f"http://127.0.0.1:{server.server_port}/{short_text.name}"
            download = datasets.Download("shakespeare.txt", url, hashlib.sha256(content).hexdigest())
            monkeypatch.setitem(datasets.DOWNLOADS, "shakespeare", {"all": download})

        server.publish = publish
        publish(short_text.read_bytes())
        yield server
        server.shutdown()


def test_a_dataset_is_downloaded_once(server, short_text, capsys):
    first = lab.train(["dataset=shakespeare"])
    assert "B/s" in capsys.readouterr().err
    assert Path("data/shakespeare.txt").read_bytes() == short_text.read_bytes()
    server.shutdown()
    server.server_close()
    assert lab.train(["dataset=shakespeare"]).metrics == first.metrics


def test_a_wrong_checksum_leaves_no_file(server):
    server.publish(b"something else")
    with pytest.raises(LabError, match="checksum"):
        lab.train(["dataset=shakespeare"])
    assert os.listdir("data") == []


def test_without_a_network_the_message_says_what_to_put_where(server, tmp_path):
    server.shutdown()
    server.server_close()
    with pytest.raises(LabError, match=f"Save http://127.0.0.1.* as {tmp_path}/texts/shakespeare.txt"):
        lab.train(["dataset=shakespeare", "data_dir=texts"])


def test_a_folder_of_three_files_is_a_split():
    Path("split").mkdir()
    for name in ("train.txt", "dev.txt", "LICENSE", "train.txt.bak", "test.old.txt"):
        Path("split", name).touch()
    with pytest.raises(LabError, match=r"has no test\.txt"):
        datasets.locate("split", None, "data")
    Path("split/test.txt").touch()
    names = {split: [file.name for file in files] for split, files in datasets.locate("split", None, "data").items()}
    assert names == {"train": ["train.txt"], "val": ["dev.txt"], "test": ["test.txt"]}


def test_parallel_jobs_build_a_cache_entry_once():
    built = []

    def build():
        built.append(1)
        return {"numbers": np.arange(3), "words": ["é", ""]}

    with ThreadPoolExecutor(4) as pool:
        entries = list(pool.map(lambda _: cache.cached("key", build), range(4)))
    assert built == [1]
    assert all((entry["numbers"].tolist(), entry["words"]) == ([0, 1, 2], ["é", ""]) for entry in entries)


def test_the_cache_follows_content_not_names_or_dates(short_text):
    book = Path("book.txt")
    book.write_text(short_text.read_text())
    assert "a" in lab.train(["data.path=book.txt"]).tokens
    stamp = book.stat().st_mtime_ns
    book.write_text(short_text.read_text().lower().replace("a", "e"))
    os.utime(book, ns=(stamp, stamp))
    assert "a" not in lab.train(["data.path=book.txt"]).tokens
