"""Where messages wait for their frame to be whole. Whoever comes to take one gets the newest, so nothing lags."""

import threading
from collections import deque
from typing import Any, NamedTuple

# A third of a second at 30 frames a second: one stream may trail the other by that much.
_KEPT_MESSAGES = 10


class Inputs[Message](NamedTuple):
    """Something for each topic that the node reads."""

    color: Message
    depth: Message
    camera_info: Message


def _seconds_between(message: Any, other: Any) -> float:
    stamp, other_stamp = message.header.stamp, other.header.stamp
    return abs(stamp.sec - other_stamp.sec + (stamp.nanosec - other_stamp.nanosec) / 1e9)


def _nearest(messages: deque[Any], to: Any) -> Any:
    """Of equals, the last to arrive."""
    return min(reversed(messages), key=lambda message: _seconds_between(message, to))


def _drop_through(messages: deque[Any], last: Any) -> None:
    """By the order of arrival, since stamps run backwards when a bag starts again."""
    while messages.popleft() is not last:
        pass


class Inbox:
    """One thread puts, and another takes."""

    def __init__(self, max_skew_seconds: float) -> None:
        self._max_skew_seconds = max_skew_seconds
        self._waiting = Inputs[deque[Any]]._make(deque(maxlen=_KEPT_MESSAGES) for _ in Inputs._fields)
        self._arrival = threading.Condition()

    def put(self, topic: str, message: Any) -> None:
        """`topic` is a field of `Inputs`."""
        with self._arrival:
            getattr(self._waiting, topic).append(message)
            self._arrival.notify()

    def take(self, timeout_seconds: float) -> Inputs[Any] | None:
        """The newest whole frame, if there is one in time. Older images are dropped."""
        with self._arrival:
            frame = self._arrival.wait_for(self._newest_frame, timeout_seconds)
            if frame:
                _drop_through(self._waiting.color, frame.color)
                _drop_through(self._waiting.depth, frame.depth)
            return frame

    def _newest_frame(self) -> Inputs[Any] | None:
        """A CameraInfo of any age will do, since some drivers send only one."""
        if not all(self._waiting):
            return None
        for depth in reversed(self._waiting.depth):
            color = _nearest(self._waiting.color, depth)
            if _seconds_between(color, depth) <= self._max_skew_seconds:
                return Inputs(color, depth, _nearest(self._waiting.camera_info, color))
        return None
