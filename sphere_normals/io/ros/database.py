"""The SQLite files of ROS 2."""

import contextlib
import functools
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from sphere_normals.io.ros.records import CutShort, Message, Topic, kind_of


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    with contextlib.closing(sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)) as database:
        database.execute("PRAGMA writable_schema = ON")  # Which also opens a file that is shorter than it says.
        yield database


def _content(path: Path, number: int) -> bytes:
    with _opened(path) as database:
        return database.execute("SELECT data FROM messages WHERE id = ?", (number,)).fetchone()[0]


def messages(path: Path) -> Iterator[Message]:
    with _opened(path) as database:
        rows = database.execute("SELECT id, name, type FROM topics")
        topics = {number: Topic(str(name), kind_of(str(kind)), is_cdr=True) for number, name, kind in rows}
        try:
            for number, topic, arrival, content in database.execute(
                "SELECT id, topic_id, timestamp, data FROM messages ORDER BY id"
            ):
                yield Message(topics[topic], arrival / 1e9, content, functools.partial(_content, path, number))
        except sqlite3.DatabaseError as error:
            raise CutShort from error
    # A recorder that was killed leaves its last messages in a log beside the file.
    if (log := path.with_name(f"{path.name}-wal")).exists() and log.stat().st_size:
        raise CutShort
