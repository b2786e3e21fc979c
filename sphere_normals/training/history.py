"""What a run's `run.json` holds: where it started, and which settings took which steps."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from sphere_normals.errors import InputError
from sphere_normals.inference.weights import Leg
from sphere_normals.io.files import as_json, read_json, reading, write_json
from sphere_normals.models.config import network_config
from sphere_normals.training.config import TrainConfig

FORMAT_VERSION = 3
_SCHEDULE = ("steps", "decay_steps", "learning_rate", "precision")  # May change from one stretch to the next.
_BOOKKEEPING = ("save_every", "validation_examples")  # Change no parameter.
_PLACES = ("start_from", "imagenet", "backbone", "validation_data")

type Settings = dict[str, Any]


def settings_of(config: TrainConfig, fingerprint: str | None = None) -> Settings:
    """The config as JSON holds it, without paths: earlier legs tell where a run started, and a fingerprint its data."""
    settings = {key: value for key, value in asdict(config).items() if key not in _PLACES}
    return as_json(settings | {"data": fingerprint, "split": None})


class Stretch(NamedTuple):
    """It lasts until the next one begins."""

    first_step: int
    settings: Settings


@dataclass(frozen=True)
class History:
    earlier_legs: tuple[Leg, ...]  # Of the weights that the run started from.
    stretches: tuple[Stretch, ...] = ()

    def until(self, step: int) -> History:
        """Forgets what was only planned, or was lost with a checkpoint."""
        return replace(self, stretches=tuple(one for one in self.stretches if one.first_step < step))

    def going_on(self, step: int, settings: Settings) -> History:
        """With `settings` from `step` on."""
        past = self.until(step).stretches
        if past and all(past[-1].settings.get(key) == settings[key] for key in settings.keys() - _BOOKKEEPING):
            step = past[-1].first_step
            past = past[:-1]
        return replace(self, stretches=(*past, Stretch(step, settings)))

    def legs(self, step: int, data: str) -> tuple[Leg, ...]:
        """For the weights of `step`."""
        stretches = self.until(step).stretches
        ends = [*(one.first_step for one in stretches[1:]), step]
        own = (
            Leg(data, (end - first) * settings["batch_size"], settings | {"steps_taken": [first, end]})
            for (first, settings), end in zip(stretches, ends, strict=True)
        )
        return (*self.earlier_legs, *own)

    def other_schedule(self, settings: Settings) -> list[str]:
        """Those of `settings` that may change, and differ from the last stretch's."""
        last = settings_of(TrainConfig()) | self.stretches[-1].settings
        return [key for key in _SCHEDULE if settings[key] != last[key]]

    def other_recipe(self, settings: Settings) -> list[str]:
        """Those of `settings` that would make it another run."""
        # A setting that the file does not name has its default.
        old = settings_of(TrainConfig()) | self.stretches[-1].settings
        old["network"] = as_json(asdict(network_config(old["network"])))
        old["render"] = settings["render"] | old["render"]  # But a run goes on in today's rooms.
        return [key for key in settings if key not in (*_SCHEDULE, *_BOOKKEEPING) and settings[key] != old[key]]


def read_history(path: Path) -> History:
    stored = read_json(path)
    with reading(path, "a run's settings", KeyError, TypeError):
        if stored["format_version"] not in range(1, FORMAT_VERSION + 1):
            raise InputError(f"{path}: a run of format {stored['format_version']} needs a newer sphere-normals")
        earlier = [Stretch(**stretch) for stretch in stored.get("earlier_stretches", ())]
        last = Stretch(stored.get("first_step", 0), dict(stored["settings"]))
        return History(tuple(Leg(**leg) for leg in stored["earlier_legs"]), (*earlier, last))


def write_history(path: Path, history: History) -> None:
    *earlier, last = history.stretches
    record = {
        "format_version": FORMAT_VERSION,
        **last._asdict(),
        "earlier_stretches": [stretch._asdict() for stretch in earlier],
        "earlier_legs": list(map(asdict, history.earlier_legs)),
    }
    write_json(path, record)
