import json

import numpy as np
import pytest

from sphere_normals import InputError, ReadOptions, open_capture
from sphere_normals.captures.trajectories import read_trajectory
from tests.captures.damage import ROUNDS, assert_some_read_and_some_refused, damaged_text
from tests.captures.scene import WALK, pose_of, row_of, walk
from tests.layouts import put

NAMES = ("x", "y", "z", "qx", "qy", "qz", "qw")


def table(header, row, poses=WALK, numbers=range(9), end="\n"):
    """In `row`, x to qw are the pose's, i is the frame's number, and t its time."""
    values = [dict(zip(NAMES, np.round(row_of(pose), 7), strict=True)) for pose in poses]
    rows = [
        row.format(i=i, t=5 + i / 10, mm=[1000 * own[k] for k in "xyz"], **own)
        for i, own in zip(numbers, values, strict=False)
    ]
    return end.join([header] * bool(header) + rows) + end


def matrices(between, lead=""):
    return "".join(
        lead.format(i) + between.join(" ".join(map(str, row)) for row in pose) + "\n" for i, pose in enumerate(WALK)
    )


POSE = "{x} {y} {z} {qx} {qy} {qz} {qw}"
CSV = POSE.replace(" ", ",")
FORMS = {
    "plain.txt": table("", POSE),
    "tum.txt": table("# ground truth, take 2\n# timestamp tx ty tz qx qy qz qw", "{t} " + POSE),
    "tabs.txt": table("", "{t}\t" + POSE.replace(" ", "\t") + "\t"),
    "further.txt": table("", "{t} " + POSE + " 0.9"),
    "w_first.csv": table("timestamp,tx,ty,tz,qw,qx,qy,qz", "{t},{x},{y},{z},{qw},{qx},{qy},{qz}"),
    "comment.txt": table("# format: t x y z qw qx qy qz", "{t} {x} {y} {z} {qw} {qx} {qy} {qz}"),
    "remark.txt": table("# t x y z qw qx qy qz from our tracker", "{t} {x} {y} {z} {qw} {qx} {qy} {qz}"),
    "prose.txt": table("# time, position, quaternion (wxyz)", "{t} {x} {y} {z} {qw} {qx} {qy} {qz}"),
    "turn_first.csv": table("Qx,Qy,Qz,Qw,PosX,PosY,PosZ,State,Note", "{qx},{qy},{qz},{qw},{x},{y},{z},ok,"),
    "euroc.csv": table(
        "#timestamp [ns], p_RS_R_x [m], p_RS_R_y [m], p_RS_R_z [m], "
        "q_RS_w [], q_RS_x [], q_RS_y [], q_RS_z [], v_RS_R_x [m s^-1]",
        "{t},{x},{y},{z},{qw},{qx},{qy},{qz},7",
    ),
    "rostopic.csv": table(
        "%time,field.header.frame_id,"
        + ",".join(f"field.pose.{'orientation' if 'q' in n else 'position'}.{n[-1]}" for n in NAMES),
        "{t},map," + CSV,
    ),
    "millimetres.csv": table("x (mm),y (mm),z (mm),qx,qy,qz,qw", "{mm[0]},{mm[1]},{mm[2]},{qx},{qy},{qz},{qw}"),
    "pandas.csv": table(",x,y,z,qx,qy,qz,qw", "{i}," + CSV),
    "excel.csv": "\ufeff"
    + table("Scan of 12 May,,,,,,\r\n,,,,,,\r\nx,y,z,qx,qy,qz,qw", CSV, end="\r\n")
    + ",,,,,,\r\n",
    "german.csv": table("sep=;\nZeit;x;y;z;qx;qy;qz;qw", "{t};" + POSE.replace(" ", ";")).replace(".", ","),
    "quoted.csv": table('"x","y","z","qx","qy","qz","qw"', ",".join(f'"{{{name}}}"' for name in NAMES)),
    "powershell.txt": table("", POSE, end="\r\n").replace("-", "\N{MINUS SIGN}").encode("utf-16"),
    "ansi.txt": table("# Küche", POSE).encode("cp1252"),
    "ids.txt": table("# frame tx ty tz qx qy qz qw", "{i} " + POSE, [*WALK[::-1], WALK[1]], (2, 1, 0, 5)),
    "files.csv": table("filename,x,y,z,qx,qy,qz,qw", "rgb\\{i}.png," + CSV, WALK[::-1], (2, 1, 0)),
    "listed.txt": table("", "{i}.png " + POSE, WALK[::-1], (2, 1, 0)),
    "from_one.txt": table("", "{i} " + POSE, numbers=(1, 2, 3)),
    "w2c.txt": table("", POSE, np.linalg.inv(WALK)),
    "titled.txt": table("# world to camera", POSE, np.linalg.inv(WALK)),
    "rows.txt": matrices(" "),
    "blocks.txt": matrices("\n"),
    "open3d.log": matrices("\n", "{0} {0} 3\n"),
    "kitti.txt": np.reshape(np.array(WALK)[:, :3], (3, 12)),
    "stack.npy": np.array(WALK),
    "by_name.json": json.dumps({f"{n}.png": WALK[n].tolist() for n in (2, 0, 1)}),
}


def poses_of(root, **options):
    capture = open_capture(root, options=ReadOptions(checks=False, **options))
    assert not capture.faults
    return [shot.world_from_camera for shot in capture.shots]


@pytest.mark.parametrize("name", FORMS)
def test_each_form_gives_the_same_poses(tmp_path, name):
    put(walk(tmp_path) / f"poses_{name}", FORMS[name])
    np.testing.assert_allclose(poses_of(tmp_path), WALK, atol=1e-6)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows"),
        (table("t,x,y,z,roll,pitch,yaw", "{t},{x},{y},{z},0,0,1"), "angles"),
        (table("", "{t} {x} {y} {z} 0 0 0.1"), "quaternion of length"),
        (table("", "{qx} {qy} {qz} {qw} {x} {y} {z}", WALK[1:]), "quaternion of length"),
        (table("x,y,z,qx,qy,qz,qw", CSV.replace("{y}", "")), "line 2 has no number for ty"),
        (table("x,y,z,qx,qy,qz,qw", "{t}," + CSV), "7 columns, but line 2 has 8"),
        (table("", POSE) + "0.1 0.2 0.3 0", "line 4 has 4 numbers"),
        (table("", CSV).replace("-0.04,", "(0.04),"), "negative number"),
        (table("time,x,y,z,qx,qy,qz,qw", "{t}," + CSV).replace("5.1", "n/a"), "line 3 has no number for time"),
        (table("", POSE) + "tracking lost", "line 4 has words"),
        (table("", POSE).replace(".", ","), "decimal commas"),
        (matrices("\n") + "1 0 0 0", "not whole 4x4"),
        (matrices(" ").replace("1.0", "2.0"), "not a rotation"),
    ],
    ids=lambda value: value[:12],
)
def test_a_malformed_file_is_a_fault_that_names_the_cause(tmp_path, content, message):
    path = put(walk(tmp_path) / "poses.txt", content)
    capture = open_capture(tmp_path)
    assert not capture.is_posed and message in capture.faults[0]
    with pytest.raises(InputError, match=message):
        open_capture(tmp_path, options=ReadOptions(poses=path))
    assert poses_of(tmp_path, ignore_poses=True) == [None] * 3


@pytest.mark.parametrize("lost", ["-inf", "-1.#INF", "nan", "0"])
def test_a_lost_pose_is_no_fault_but_a_malformed_one_is(tmp_path, lost):
    put(walk(tmp_path) / "pose" / "0.txt", WALK[0])
    put(tmp_path / "pose" / "1.txt", f"{lost} {lost} {lost} {lost}\n" * 4)
    put(tmp_path / "pose" / "2.txt", WALK[2][:2])
    assert [pose is None for pose in poses_of(tmp_path, frames=":2")] == [False, True]
    assert ["2.txt" in fault for fault in open_capture(tmp_path).faults] == [True]


@pytest.mark.parametrize("header", ["", "frame x y z qx qy qz qw"])
def test_rows_reach_frames_by_their_numbers(tmp_path, header):
    put(walk(tmp_path, "158") / "poses.txt", table(header, "{i} " + POSE, [WALK[1], *WALK, WALK[1]], (0, 1, 5, 8, 9)))
    np.testing.assert_allclose(poses_of(tmp_path), WALK, atol=1e-6)


def test_open3ds_log_counts_from_zero_whatever_the_frames_names(tmp_path):
    put(walk(tmp_path, "123") / "trajectory.log", FORMS["open3d.log"])
    np.testing.assert_allclose(poses_of(tmp_path), WALK, atol=1e-6)


@pytest.mark.parametrize("pose_unit", [1, 10**3, 10**9])
@pytest.mark.parametrize("frame_unit", [10**3, 10**6, 10**9])
def test_stamps_may_be_in_any_unit(tmp_path, frame_unit, pose_unit):
    seconds = np.arange(1_700_000_000, 1_700_000_004).tolist()
    walk(tmp_path, [str(second * frame_unit) for second in seconds[1:]])
    put(tmp_path / "poses.txt", table("", "{i} " + POSE, [WALK[2], *WALK], [second * pose_unit for second in seconds]))
    np.testing.assert_allclose(poses_of(tmp_path), WALK, atol=1e-6)


def test_a_frame_between_near_poses_lies_between_them_and_one_in_a_gap_has_none(tmp_path):
    poses = [pose_of((n, 0, 0), (0, 0.4 * n, 0)) for n in range(3)]
    put(walk(tmp_path, ("5.025", "5.50", "6.01")) / "poses.txt", table("", "{t} " + POSE, poses, (0, 1, 10)))
    between, in_gap, near = poses_of(tmp_path)
    np.testing.assert_allclose([between, near], [pose_of((0.25, 0, 0), (0, 0.1, 0)), poses[2]], atol=1e-6)
    assert in_gap is None


@pytest.mark.parametrize(
    ("stems", "files"),
    [
        ("012", {"groundtruth.txt": table("", "{t} " + POSE, WALK * 3)}),
        ("abc", {"poses.txt": table("", POSE)}),
        (("1.50", "2.50", "3.50"), {"poses.txt": table("", "{t} " + POSE)}),
        ("012", {"poses.txt": table("", POSE), "groundtruth.txt": table("", POSE)}),
        ("012", {"object_poses/0.txt": WALK[0], "object_poses/1.txt": WALK[1]}),
        ("012", {"odometry.csv": table("t,x,y,heading", "{t},{x},{y},0")}),
    ],
    ids=["another rate", "no numbers", "another clock", "two trajectories", "an object's", "a vehicle's"],
)
def test_poses_that_no_file_ties_to_the_frames_are_listed_and_not_used(tmp_path, stems, files):
    for name, content in files.items():
        put(tmp_path / name, content)
    capture = open_capture(walk(tmp_path, stems))
    assert not capture.is_posed and all(name in capture.notes[0] for name in files)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", [name for name, content in FORMS.items() if isinstance(content, str)])
def test_damaged_text_ends_in_a_clear_error_or_in_rigid_poses(tmp_path, name):
    def is_read(content):
        if trajectory := read_trajectory(put(tmp_path / name, content)):
            tracked = trajectory.poses[np.isfinite(trajectory.poses).all((1, 2))]
            np.testing.assert_allclose(np.linalg.det(tracked), 1, atol=0.05)
        return trajectory is not None

    assert_some_read_and_some_refused(is_read, damaged_text(FORMS[name].encode(), ROUNDS))
