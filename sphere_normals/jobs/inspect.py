"""What was found in a capture, without running the network."""

import numpy as np

from sphere_normals.captures.calibration.stated import Calibration
from sphere_normals.captures.capture import Capture
from sphere_normals.errors import InputError

_SAMPLE = 8


def inspect_capture(capture: Capture) -> tuple[list[tuple[str, str]], list[str]]:
    """Facts under their headings, from a few frames spread over the capture; and what is wrong with it."""
    frames, faults = [], list(capture.faults)
    for index in np.unique(np.linspace(0, len(capture) - 1, _SAMPLE).round().astype(int)).tolist():
        try:
            frames.append((capture.shots[index], capture[index]))
        except InputError as fault:
            faults.append(str(fault))
    posed = sum(shot.world_from_camera is not None for shot in capture.shots)
    names = dict.fromkeys((capture.shots[0].stem, capture.shots[-1].stem))
    facts = [("layout", capture.layout), ("frames", f"{len(capture)} ({' to '.join(names)}); {len(frames)} read")]
    for _, frame in frames:
        facts += [("colour", "none" if frame.color is None else f"{frame.camera.width}x{frame.camera.height}")]
    facts += [("depth", "{}x{}, {:g} units a metre".format(*f.depth.shape[::-1], f.units_per_metre)) for _, f in frames]
    if frames:
        if (measured := np.concatenate([frame.depth[frame.depth > 0][::7] for _, frame in frames])).size:
            facts += [
                (
                    "range",
                    "{:.2f} to {:.2f} m (1st to 99th percentile), median {:.2f} m".format(
                        *np.percentile(measured, (1, 99, 50))
                    ),
                )
            ]
        shot, first = frames[0]
        (fx, _, cx), (_, fy, cy), _ = np.asarray(first.camera.matrix).tolist()
        source = shot.intrinsics.name if isinstance(shot.intrinsics, Calibration) else shot.intrinsics
        across = np.degrees(2 * np.arctan(first.camera.width / 2 / fx))
        lens = first.camera.distortion
        facts += [
            ("holes", f"{np.mean([np.mean(frame.depth == 0) for _, frame in frames]):.1%}"),
            ("intrinsics", f"fx {fx:.2f}, fy {fy:.2f}, cx {cx:.2f}, cy {cy:.2f} from {source or 'a guess'}"),
            (
                "view",
                f"{across:.0f} degrees across",
            ),
            (
                "distortion",
                "none" if lens is None else " ".join(f"{term:g}" for term in np.trim_zeros(np.asarray(lens), "b")),
            ),
        ]
    facts += [("poses", f"for {posed} frames" if posed else "none")]
    if any(shot.confidence for shot in capture.shots):
        facts += [("confidence", f"depth under level {capture.options.min_confidence} counts as missing")]
    if targets := sorted({name for shot in capture.shots for name in shot.targets}):
        facts += [("targets", ", ".join(targets))]
    facts += [("assumed", note) for _, frame in frames for note in frame.assumed] + [
        ("note", note) for note in capture.notes
    ]
    return list(dict.fromkeys(facts)), faults
