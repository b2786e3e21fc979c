import pytest

from sphere_normals.io.files import write_together
from tests.disk import no_room_beyond, snapshot


def test_files_are_replaced_all_or_none_and_a_failure_names_the_file_and_the_cause(tmp_path):
    small, large = tmp_path / "small", tmp_path / "large"
    write_together(old := {small: b"old", large: b"old"})
    new = {small: b"new", large: bytes(200_000)}
    with no_room_beyond(100_000), pytest.raises(OSError, match="large: cannot be written: File too large"):
        write_together(new)
    assert snapshot(tmp_path) == old
    write_together(new)
    assert snapshot(tmp_path) == new
