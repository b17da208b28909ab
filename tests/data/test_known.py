import hashlib
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from flipmap.data import KNOWN, load, read_table
from flipmap.data.known import KnownDataset, KnownSplit
from flipmap.errors import Cancelled, DataError


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The zip behind the known dataset `toy`, on a loopback server."""
    archive = tmp_path / "toy.zip"
    with zipfile.ZipFile(archive, "w") as packed:
        packed.writestr("toy/dev.csv", "text,label\nfirst,a\n")
        packed.writestr("toy/test.csv", "text,label\nsecond,b\n")
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}/toy.zip"
    checksum = hashlib.sha256(archive.read_bytes()).hexdigest()
    splits = {name: KnownSplit(f"{name}.csv", url, checksum, f"toy/{name}.csv") for name in ("dev", "test")}
    monkeypatch.setitem(KNOWN, "toy", KnownDataset("", splits))
    monkeypatch.setenv("FLIPMAP_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("FLIPMAP_DATA_DIR", raising=False)
    yield archive
    server.shutdown()
    server.server_close()


def cached(served):
    return list(served.parent.glob("cache/datasets/*"))


def test_a_dataset_is_downloaded_once_with_progress(served):
    steps = []
    assert load("toy", progress=lambda *step: steps.append(step)).frame["text"][0] == "first"
    size = served.stat().st_size
    assert steps[-1] == ("Downloading toy (0.0 MB)", size, size)
    served.unlink()
    assert load("toy:test").frame["text"][0] == "second"


def test_a_damaged_copy_is_downloaded_again(served):
    load("toy")
    cached(served)[0].write_bytes(b"cut")
    assert load("toy").frame["text"][0] == "first"


def test_a_wrong_checksum_keeps_nothing(served):
    served.write_bytes(b"<html>Sign in</html>")
    with pytest.raises(DataError, match="wrong checksum"):
        load("toy")
    assert not cached(served)


def test_a_cancelled_download_keeps_nothing(served):
    def cancel(*step):
        raise Cancelled

    with pytest.raises(Cancelled):
        load("toy", progress=cancel)
    assert not cached(served)


def test_a_failed_download_names_the_other_way(served):
    served.unlink()
    with pytest.raises(DataError, match=r"not found.*FLIPMAP_DATA_DIR"):
        load("toy")


def test_a_local_folder_may_hold_the_zip_and_says_what_it_lacks(served, monkeypatch):
    monkeypatch.setenv("FLIPMAP_DATA_DIR", str(served.parent))
    assert load("toy:test").frame["text"][0] == "second"
    served.unlink()
    with pytest.raises(DataError, match=r"has no dev\.csv"):
        load("toy")


def test_an_unknown_split_lists_the_real_ones():
    with pytest.raises(DataError, match="dev, test, train"):
        load("snli:valid")


@pytest.mark.parametrize(
    ("name", "size"),
    [("snli", 10_000), ("cad-snli", 400), ("cad-snli:revised-premise-test", 800), ("cad-imdb:train", 1_707)],
)
def test_known_datasets_come_from_a_local_folder(shared_data, monkeypatch, name, size):
    monkeypatch.setenv("FLIPMAP_DATA_DIR", str(shared_data))
    dataset = load(name)
    assert (dataset.name, len(dataset)) == (name, size)


def test_the_checksums_are_those_of_the_published_files(shared_data):
    for split in [*KNOWN["cad-snli"].splits.values(), *KNOWN["cad-imdb"].splits.values()]:
        assert hashlib.sha256((shared_data / split.path).read_bytes()).hexdigest() == split.sha256


def test_the_samples_are_bundled():
    assert load("sample-nli").labels == ("contradiction", "entailment", "neutral")
    assert load("sample-reviews").labels == ("negative", "positive")


def test_the_ticket_log_comes_after_its_training_rows_and_shares_no_text_with_them():
    log, train = read_table("sample-tickets"), read_table("sample-tickets:train")
    assert set(log["label"]) == set(train["label"]) == set(load("sample-tickets").labels)
    assert train["created"].max() < log["created"].min()
    assert set(log["text"]).isdisjoint(train["text"])
    assert not train["text"].str.contains("locker").any()
