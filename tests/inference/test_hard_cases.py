"""The bundled weights on analytic scenes."""

import functools

import pytest

import sphere_normals as sn
from benchmarks import hard_cases

loaded = functools.cache(sn.Predictor.load)


@pytest.mark.parametrize(
    ("weights", "case", "limit"),
    [
        ("fast", hard_cases.corrugation_deg, 3),
        ("fast", hard_cases.print_relief_deg, 1),
        ("fast", hard_cases.lost_parts_percent, 5),
        ("fast", hard_cases.behind_the_wall_mm, 20),
        ("fast", hard_cases.scan_lines_deg, 6),
        ("fast", hard_cases.empty_frame_hope, 1.3),
        ("sharp", hard_cases.corrugation_deg, 3),
        ("sharp", hard_cases.print_relief_deg, 1.2),
        ("sharp", hard_cases.lost_parts_percent, 5),
        ("sharp", hard_cases.behind_the_wall_mm, 20),
        ("sharp", hard_cases.scan_lines_deg, 8),
        ("sharp", hard_cases.empty_frame_hope, 1.3),
    ],
)
def test_a_hard_case_stays_under_its_limit(weights, case, limit):
    assert case(loaded(weights)) < limit
