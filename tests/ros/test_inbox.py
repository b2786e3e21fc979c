import threading
from types import SimpleNamespace

from benchmarks.ros_messages import header
from sphere_normals.ros.inbox import Inbox


def put(inbox, **streams):
    for topic, stamps in streams.items():
        for seconds in stamps:
            inbox.put(topic, SimpleNamespace(header=header(seconds), seconds=seconds))
    return inbox


def take(inbox, timeout=0):
    frame = inbox.take(timeout)
    return frame and tuple(message.seconds for message in frame)


def test_only_the_newest_whole_frame_is_taken_and_only_once():
    inbox = put(Inbox(0.02), color=[1.0, 1.1, 1.2], depth=[1.01, 1.11, 1.21, 1.31], camera_info=[1.1, 1.2, 1.3])
    assert take(inbox) == (1.2, 1.21, 1.2)
    assert take(inbox) is None
    assert take(put(inbox, color=[1.3])) == (1.3, 1.31, 1.3)


def test_images_of_different_times_make_no_frame():
    assert take(put(Inbox(0.02), color=[1.0, 1.1], depth=[1.05], camera_info=[1.0])) is None


def test_one_camera_info_serves_for_ever_and_time_may_start_again():
    inbox = put(Inbox(0.02), color=[90], depth=[90])
    assert take(inbox) is None
    assert take(put(inbox, camera_info=[0], color=[91, 2], depth=[91, 2])) == (2, 2, 0)


def test_a_stream_without_its_partner_does_not_pile_up():
    assert take(put(Inbox(0.02), color=range(1000), depth=[0], camera_info=[0])) is None


def test_a_waiting_thread_wakes_for_a_frame():
    inbox = put(Inbox(0.02), color=[1], camera_info=[1])
    threading.Timer(0.01, put, [inbox], {"depth": [1]}).start()
    assert take(inbox, timeout=None) == (1, 1, 1)
