import hashlib
import json

from sphere_normals.data.sources import open_frames
from tests.layouts import frame_folder


def test_a_folder_has_the_fingerprint_that_stored_runs_hold(tmp_path):
    """Else they would be refused as runs on other data."""
    frame_folder(tmp_path, ["2", "10"], labelled=True)
    parts = ("color", "depth", "target_normals", "target_depth", "labels", "instances")
    sizes = [(stem, [(tmp_path / part / f"{stem}.png").stat().st_size for part in parts]) for stem in ("2", "10")]
    assert open_frames(tmp_path).fingerprint == hashlib.sha256(json.dumps(sizes).encode()).hexdigest()[:16]
