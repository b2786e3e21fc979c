"""A stand-in for Google Cloud Storage, in memory."""

import fsspec
from etils import epath
from fsspec.implementations.memory import MemoryFileSystem


class Bucket(MemoryFileSystem):
    protocol = "gs"

    @classmethod
    def _strip_protocol(cls, path):
        return super()._strip_protocol(str(path).removeprefix("gs://"))


def stand_in(monkeypatch, cache):
    """From now on gs:// leads to the empty bucket that is returned, and local copies go to `cache`."""
    bucket = Bucket()
    bucket.store.clear()
    bucket.pseudo_dirs[:] = [""]
    monkeypatch.setattr(
        type(epath.backend.fsspec_backend),
        "_get_filesystem",
        lambda _, name: bucket if name == "gcs" else fsspec.filesystem("file"),
    )
    monkeypatch.setattr(epath.gpath, "_is_tf_installed", lambda: False)
    monkeypatch.setattr("platformdirs.user_cache_path", lambda _: cache)
    return bucket
