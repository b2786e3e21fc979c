"""Video files: their tracks, and each track's pictures by time."""

import bisect
import contextlib
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sphere_normals.geometry.sizes import Size
from sphere_normals.io.checks import check_size
from sphere_normals.io.files import reading

if TYPE_CHECKING:
    from av import VideoFrame
    from av.container import InputContainer

_KEPT = 8  # Threads ask for pictures slightly out of order.


class Track(NamedTuple):
    number: int  # Among the file's streams.
    tags: dict[str, str]  # With names in upper case.
    size: Size
    seconds_per_tick: float
    ticks: list[int]  # When each picture is shown, in order.
    key_ticks: list[int]  # Of those that decode on their own.

    @property
    def times(self) -> list[float]:
        return [tick * self.seconds_per_tick for tick in self.ticks]


class Contents(NamedTuple):
    tracks: list[Track]
    attachments: dict[str, bytes]
    is_cut: bool


def _open(path: Path) -> InputContainer:
    import av

    # An edit list may hide pictures, which would shift the count of all later ones.
    return av.open(str(path.resolve()), options={"ignore_editlist": "1"})


def _reading(path: Path) -> contextlib.AbstractContextManager[None]:
    import av

    return reading(path, "a video", av.FFmpegError)


def _is_cut_matroska(path: Path) -> bool:
    """The segment, which holds all else, states its length once the recorder has closed it."""
    with path.open("rb") as file:
        start = file.read(128)
    if (place := start.find(b"\x18\x53\x80\x67") + 4) < 4 or not start.startswith(b"\x1a\x45\xdf\xa3"):
        return False
    width = 9 - start[place].bit_length()
    length = int.from_bytes(start[place : place + width]) % 2 ** (7 * width)
    return not 0 < length <= path.stat().st_size - place - width


def read_contents(path: Path) -> Contents:
    """Passes over the whole file once, and decodes nothing."""
    with _reading(path), _open(path) as container:
        tracks = {}
        for stream in container.streams.video:
            if stream.cctx is None or stream.time_base is None:
                raise ValueError(f"track {stream.index} is of an unknown codec")
            size = Size(stream.cctx.width, stream.cctx.height)
            check_size(path, size)
            tags = {name.upper(): value for name, value in stream.metadata.items()}
            tracks[stream.index] = Track(stream.index, tags, size, float(stream.time_base), [], [])
        attachments = {str(stream.name): stream.data for stream in container.streams.attachments}
        is_cut = _is_cut_matroska(path)
        for packet in container.demux(*container.streams.video) if tracks else ():
            is_cut |= packet.is_corrupt
            if packet.pts is not None and not packet.is_corrupt:
                track = tracks[packet.stream_index]
                bisect.insort(track.ticks, packet.pts)
                if packet.is_keyframe:
                    bisect.insort(track.key_ticks, packet.pts)
    return Contents(list(tracks.values()), attachments, is_cut)


def _pixels(frame: VideoFrame) -> np.ndarray:
    if frame.format.name == "rgb555le":  # FFmpeg's guess at raw big-endian grey, once remuxing has lost its tag.
        return np.frombuffer(frame.planes[0], ">u2").reshape(frame.height, -1)[:, : frame.width]
    return frame.to_ndarray(format="gray16le" if frame.format.name.startswith("gray16") else "rgb24")


class Player:
    """Decodes one track. It plays on where that is shorter than starting again from a key frame."""

    def __init__(self, path: Path, track: Track) -> None:
        self._path = path
        self._track = track
        self._lock = threading.Lock()
        self._container: InputContainer | None = None
        self._playing: Iterator[VideoFrame] = iter(())
        self._recent: dict[int, VideoFrame] = {}
        self._position = -1  # The index of the last picture that was decoded.

    def picture(self, index: int) -> np.ndarray:
        """RGB bytes or, from a track of 16-bit grey, those numbers."""
        tick = self._track.ticks[index]
        with self._lock, _reading(self._path):
            if tick not in self._recent:
                self._play_to(index)
            return _pixels(self._recent[tick])

    def _play_to(self, index: int) -> None:
        track = self._track
        tick = self._track.ticks[index]
        key_tick = track.key_ticks[max(bisect.bisect(track.key_ticks, tick) - 1, 0)] if track.key_ticks else tick
        key_index = bisect.bisect_left(track.ticks, key_tick)
        if self._position < 0 or not key_index - 1 <= self._position < index:
            self._container = self._container or _open(self._path)
            stream = self._container.streams[track.number]
            self._container.seek(key_tick, stream=stream)
            self._playing = self._container.decode(stream)  # type: ignore[assignment]
        self._position = -1  # After a failure, start afresh.
        for frame in self._playing:
            if frame.pts is not None and frame.pts <= tick:
                self._recent = dict(list(self._recent.items())[1 - _KEPT :]) | {frame.pts: frame}
            if frame.pts is not None and frame.pts >= tick:
                break
        if tick not in self._recent:
            raise ValueError(f"picture {index} does not decode")
        self._position = index
