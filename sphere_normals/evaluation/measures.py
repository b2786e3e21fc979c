"""How the report names, writes and explains each score of `results.json`."""

from typing import Any, NamedTuple

from sphere_normals.metrics import ANGLES_DEG, RATIOS

type Scores = dict[str, Any]  # A part of `results.json`.

_UNDER = "<\N{NO-BREAK SPACE}"


class Run(NamedTuple):
    """One method's results."""

    name: str
    color: str  # Of its lines in charts, as CSS writes it.
    scores: Scores

    def within(self, *path: str) -> Scores:
        """Empty where the method has no such scores. The region `all` is the top of its section."""
        scores = self.scores
        for key in path:
            scores = scores if key == "all" else scores.get(key, {})
        return scores


class Measure(NamedTuple):
    key: str
    heading: str
    meaning: str
    digits: int
    unit: str = ""
    better: str | None = "lower"  # Or "higher"; or None, if neither is.
    phrase: str = ""  # For a sentence, if the heading would be cryptic there.

    def written(self, value: float) -> str:
        return f"{value:.{self.digits}f}{self.unit}"

    def winner(self, values: list[float | None]) -> int | None:
        """The place of the better of two values. None if there are not two, or if they are written alike."""
        known = [value for value in values if value is not None]
        if not self.better or len({self.written(value) for value in known}) < 2:
            return None
        return known.index(min(known) if self.better == "lower" else max(known))

    def margin(self, best: float, other: float) -> str:
        if self.better == "lower":
            share = 1 - best / other
            return f"{share:.0%} lower" if share >= 0.01 else "under 1% lower"
        return f"{best - other:.{self.digits}f}{' points' if self.unit == '%' else ''} higher"


class Section(NamedTuple):
    key: str
    title: str
    headline: str  # The first measure, by which methods win, as a sentence names it.
    measures: tuple[Measure, ...]
    has_regions: bool = False


class Region(NamedTuple):
    key: str
    title: str
    meaning: str


REGIONS = (
    Region("all", "All pixels", "Every pixel that has a target"),
    Region("measured", "Measured", "Where the sensor gave a depth"),
    Region("holes", "Holes", "Where it gave none"),
    Region("foreground", "Foreground", "Labelled objects"),
    Region("background", "Background", "Walls, floor and ceiling"),
)


def _errors(what: str, digits: int, unit: str) -> tuple[Measure, ...]:
    expected = "The method's own estimate of its error, which should be near Mean"
    return (
        Measure("mean", "Mean", f"The mean {what}", digits, unit),
        Measure("mean_expected_error", "Expected", expected, digits, unit, better=None),
        Measure("median", "Median", "The error that half of the pixels stay under", digits, unit),
        Measure("rmse", "RMSE", "The root of the mean squared error, in which large errors weigh most", digits, unit),
    )


def _percentage(key: str, heading: str, meaning: str) -> Measure:
    return Measure(key, heading, meaning, 1, "%", "higher")


def _within_angle(limit: float) -> Measure:
    measure = _percentage(f"under_{limit}", f"{_UNDER}{limit}°", "The share of pixels within that angle")
    return measure._replace(phrase=f"Pixels within {limit}°")


def _within_ratio(name: str) -> Measure:
    ratio = name.replace("^2", "²").replace("^3", "³")
    measure = _percentage(f"under_{name}", f"{_UNDER}{ratio}", "The share of pixels within that factor of the target")
    return measure._replace(phrase=f"Pixels within a factor of {ratio}")


def _fraction(key: str, meaning: str) -> Measure:
    return Measure(key, key.upper(), meaning, 3, better="higher")


_NORMALS = (
    *_errors("angle between a normal and its target", 2, "°"),
    *map(_within_angle, ANGLES_DEG),
)
_DEPTH = (
    *_errors("difference between a depth and its target", 4, " m"),
    Measure("mean_relative", "Mean relative", "The error as a share of the target's depth", 4),
    Measure("median_relative", "Median relative", "The error as a share of the target's depth", 4),
    *map(_within_ratio, RATIOS),
)
CLASS_IOU = _percentage("iou", "IoU", "Of the pixels that the answer or the target gives a class, those where both do")
_SEGMENTATION = (
    _percentage("mean_iou", "Mean IoU", "Intersection over union with the target, averaged over the classes"),
    _percentage("accuracy", "Pixel accuracy", "The share of labelled pixels that have the right class"),
)
_BOUNDARIES = (
    _fraction("ods", "The F-measure of precision and recall, at the best threshold for the whole data set"),
    _fraction("ois", "The same, at each image's own best threshold"),
    _fraction("ap", "The mean precision over all recalls"),
    _fraction("r50", "The recall at a precision of 0.5"),
)

SECTIONS = (
    Section("normals", "Normals", "mean error", _NORMALS, has_regions=True),
    Section("depth", "Depth", "mean error", _DEPTH, has_regions=True),
    Section("segmentation", "Segmentation", "mean IoU", _SEGMENTATION),
    Section("boundaries", "Boundaries", "ODS", _BOUNDARIES),
)
