"""Files that only save time. A damaged one counts as absent, and one that cannot be written is done without."""

import contextlib
from compression import zstd
from pathlib import Path

import jax
from jax._src import compilation_cache
from jax._src.lru_cache import LRUCache

from sphere_normals.io.files import write_whole

# Without one, a changed byte could decompress to another program.
_WITH_CHECKSUM: dict[int, int] = {zstd.CompressionParameter.checksum_flag: 1}
_jax_file_cache = compilation_cache.get_file_cache


def read_kept(path: Path) -> bytes | None:
    try:
        return zstd.decompress(path.read_bytes())
    except OSError, zstd.ZstdError:
        return None


def keep(path: Path, content: bytes | bytearray) -> None:
    with contextlib.suppress(OSError):
        write_whole(path, zstd.compress(content, options=_WITH_CHECKSUM))


class _HealingCache(LRUCache):
    """JAX's own cache never replaces an entry, so one that a kill or a full disk cut would fail for ever.

    The files stay those that any JAX program reads: each is one Zstandard frame.
    """

    def get(self, key: str) -> bytes | None:
        path = Path(self.path, f"{key}-cache")
        with contextlib.suppress(OSError):
            if read_kept(path) is None:
                path.unlink()
            return super().get(key)
        return None

    def put(self, key: str, value: bytes) -> None:
        with contextlib.suppress(OSError):
            super().put(key, zstd.compress(zstd.decompress(value), options=_WITH_CHECKSUM))


def cache_folder() -> Path | None:
    """Where JAX keeps compiled programs, if that is a local folder."""
    place = jax.config.values["jax_compilation_cache_dir"]
    return Path(place) if place and "://" not in place else None


def _file_cache(path: str) -> tuple[compilation_cache.CacheInterface, str] | None:
    if cache_folder() is None:
        return _jax_file_cache(path)
    try:
        return _HealingCache(path, max_size=jax.config.values["jax_compilation_cache_max_size"]), path
    except OSError:
        return None


def heal_compiled_programs() -> None:
    """From now on JAX makes a damaged program in its cache again. It has no public way to choose a cache's class."""
    if compilation_cache.get_file_cache is not _file_cache:
        compilation_cache.get_file_cache = _file_cache
        compilation_cache.reset_cache()
