"""Seeded damage to files, for fuzzing the parsers."""

import collections
import os

import numpy as np

from sphere_normals.errors import InputError

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 40))  # For each file.

TEXT_SCRAPS = [b"", b"nan", b"-", b"1e999", b"1e38", b"[", b"]", b"{}", b",", b":", b"\n", b'"', b"\xff", b"0", b"null"]
TEXT_SCRAPS += [b"[[1]]", b";", b"\t", b"#", b"\0", b"inf", b"x", b"()"]
BINARY_SCRAPS = [b"\xff" * 4, b"\0" * 4, b"\0\0\xc0\x7f", b"\1\0\0\0", b"\xff\xff\xff\x7f", b"\5", b"=", b"\xff" * 8]


def assert_some_read_and_some_refused(read, contents):
    """`read` checks what it has read, and says whether that is usable. The only error allowed is a clear one.

    A parser that refused everything would never be wrong, and one that took everything would not be checking.
    """
    outcomes = collections.Counter()
    for content in contents:
        try:
            outcomes["read" if read(content) else "refused"] += 1
        except InputError:
            outcomes["refused"] += 1
    assert outcomes["read"] and outcomes["refused"], outcomes


def damaged_text(content, count):
    """Scraps replace a few stretches. Little of a short file survives that, so a fifth only get another digit."""
    random = np.random.default_rng(0)
    digits = [place for place, byte in enumerate(content) if chr(byte).isdecimal()]
    for number in range(count):
        damaged = bytearray(content)
        if number % 5 == 0:
            damaged[random.choice(digits)] = ord("0") + random.integers(10)
            yield bytes(damaged)
            continue
        for place in random.integers(len(content), size=random.integers(1, 4)):
            damaged[place : place + random.integers(8)] = TEXT_SCRAPS[random.integers(len(TEXT_SCRAPS))]
        yield bytes(damaged)


def damaged_binary(content, count):
    """Bytes are overwritten where they are not pixels, which lie in long runs; and a fifth of the files are cut."""
    random = np.random.default_rng(0)
    values = np.frombuffer(content, np.uint8)
    places = np.flatnonzero(values[4:] != values[:-4])
    for _ in range(count):
        damaged = bytearray(content)
        for place in random.choice(places, size=random.integers(1, 4)):
            scrap = BINARY_SCRAPS[random.integers(len(BINARY_SCRAPS))]
            damaged[place : place + len(scrap)] = scrap
        yield bytes(damaged[: random.integers(len(content))] if random.random() < 0.2 else damaged)
