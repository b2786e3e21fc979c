"""Frames of a video by number."""

import threading
from pathlib import Path

import cv2
import numpy as np
from jaxtyping import UInt8

_KEPT = 8  # Threads ask for frames slightly out of order.


class Video:
    """Counts frames from the start, since seeking misses in videos of varying rate, as phones record them."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        self._reader: cv2.VideoCapture | None = None
        self._next, self._recent = 0, dict[int, np.ndarray]()

    def frame(self, number: int) -> UInt8[np.ndarray, "h w 3"]:
        with self._lock:
            if number not in self._recent:
                self._decode_up_to(number)
            return cv2.cvtColor(self._recent[number], cv2.COLOR_BGR2RGB)

    def _decode_up_to(self, number: int) -> None:
        if self._reader is None or number < self._next:
            self._reader, self._next = cv2.VideoCapture(str(self._path)), 0
            self._reader.set(cv2.CAP_PROP_ORIENTATION_AUTO, 0)
        while self._next <= number:
            if not self._reader.grab():
                raise ValueError(f"frame {number} is wanted, but only {self._next} can be decoded")
            if self._next > number - _KEPT:
                self._recent[self._next] = self._reader.retrieve()[1]
            self._next += 1
        self._recent = dict(list(self._recent.items())[-_KEPT:])
