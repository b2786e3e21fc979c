import http.client

import pytest

from sphere_normals.cli.main import main
from sphere_normals.jobs.view.scene import Scene, Subject
from sphere_normals.jobs.view.server import Viewer
from tests.jobs.view.viewing import KnowsTheProbe, serving
from tests.layouts import frame_folder

SUBJECT = Subject("nothing", 1, lambda _: Scene())


@pytest.mark.parametrize(
    ("path", "host", "status"),
    [("/", "localhost:9000", 200), ("/scenes/0", "localhost.example", 403), ("/../server.py", "127.0.0.1", 404)],
)
def test_only_the_page_is_served_and_only_under_this_machines_names(path, host, status):
    with serving(SUBJECT) as viewer:
        assert viewer.socket.getsockname()[0] == "127.0.0.1"
        connection = http.client.HTTPConnection(*viewer.server_address)
        connection.request("GET", path, headers={"Host": host})
        with connection.getresponse() as response:
            assert response.status == status


def test_a_taken_port_gives_way_to_a_higher_one():
    with Viewer(SUBJECT, 0) as first, Viewer(SUBJECT, first.server_address[1]) as second:
        assert second.server_address[1] > first.server_address[1]


def test_the_command_names_the_page_after_the_capture(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("sphere_normals.cli.capture_commands.View.predictor", lambda _: KnowsTheProbe())
    monkeypatch.setattr(Viewer, "serve_forever", lambda viewer: print(viewer.reply("/").content.decode()))
    monkeypatch.chdir(frame_folder(tmp_path / "kitchen"))
    assert main(["view", "."]) == 0
    assert "open http://127.0.0.1:" in (printed := capsys.readouterr().out) and "<title>kitchen</title>" in printed
