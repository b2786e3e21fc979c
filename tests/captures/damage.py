"""Seeded damage to files, for fuzzing the parsers."""

import os

import numpy as np

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 40))  # For each file.

TEXT_SCRAPS = [b"", b"nan", b"-", b"1e999", b"1e38", b"[", b"]", b"{}", b",", b":", b"\n", b'"', b"\xff", b"0", b"null"]
TEXT_SCRAPS += [b"[[1]]", b";", b"\t", b"#", b"\0", b"inf", b"x", b"()"]
BINARY_SCRAPS = [b"\xff" * 4, b"\0" * 4, b"\0\0\xc0\x7f", b"\1\0\0\0", b"\xff\xff\xff\x7f", b"\5", b"=", b"\xff" * 8]


def damaged_text(content, count):
    random = np.random.default_rng(0)
    for _ in range(count):
        damaged = bytearray(content)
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
