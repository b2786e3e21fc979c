import io
from pathlib import Path

import pytest

from sphere_normals.io.remote import fetch
from tests.bucket import Bucket, stand_in

DATA = Path("gs://stand-in/data")


@pytest.fixture(autouse=True)
def bucket(monkeypatch, tmp_path):
    stand_in(monkeypatch, tmp_path).pipe({"stand-in/data/mark": b"1", "stand-in/data/shard": bytes(1000)})


class Broken(io.BytesIO):
    def read(self, *_):
        raise RuntimeError("the connection\nwas reset")


@pytest.mark.parametrize(
    ("stream", "cause"), [(lambda: io.BytesIO(bytes(300)), "cut off after 300 of 1,000"), (Broken, "connection was")]
)
def test_a_cut_download_is_named_and_is_not_kept(monkeypatch, stream, cause):
    with monkeypatch.context() as patch, pytest.raises(OSError, match=f"^gs://stand-in/data/shard: .*{cause}"):
        patch.setattr(Bucket, "_open", lambda *_, **__: stream())
        fetch(DATA, "mark")
    assert (fetch(DATA, "mark") / "shard").read_bytes() == bytes(1000)


def test_a_copy_is_kept_until_it_is_damaged():
    shard = fetch(DATA, "mark") / "shard"
    shard.write_bytes(b"k" * 1000)
    assert (fetch(DATA, "mark") / "shard").read_bytes() == b"k" * 1000
    shard.write_bytes(b"cut")
    assert (fetch(DATA, "mark") / "shard").read_bytes() == bytes(1000)
