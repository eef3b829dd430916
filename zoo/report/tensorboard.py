"""Writes learning curves and gauges as TensorBoard event files, in one folder for each run."""

import contextlib
from datetime import datetime
from pathlib import Path

from zoo.interface.errors import BadInput
from zoo.records.result import Point, Result
from zoo.report.formatting import printable
from zoo.report.merging import seeds_of
from zoo.report.run_summaries import ResultSource, result_batches
from zoo.report.writing_files import atomic_write, file_names
from zoo.store.database import make_folder

FILE = "events.out.tfevents.zoo"  # always the same, so that writing again adds no second copy


def write_events(source: ResultSource, folder: Path) -> int:
    """Returns the number of runs written."""
    written, matchups = 0, source.matchups()
    names = file_names(matchup.name for matchup in matchups)
    for matchup in matchups:
        agents = file_names(entry.label for entry in matchup.entries)
        for entry in matchup.entries:
            entry_folder = (
                folder / names[matchup.name] / (agents[entry.label] + ".stale" * bool(entry.stale))
            )
            for results in result_batches(source, entry.key, seeds_of(source, matchup, entry)):
                for seed, result in results.items():
                    if result.curve:
                        write_run(result, entry_folder / f"seed-{seed}")
                        written += 1
    return written


def write_run(result: Result, folder: Path) -> None:
    try:
        from tensorboardX.proto.event_pb2 import Event  # type: ignore[import-untyped]
        from tensorboardX.record_writer import RecordWriter  # type: ignore[import-untyped]
    except ImportError:
        raise BadInput("TensorBoard's files need tensorboardX: pip install tensorboardx") from None
    began = datetime.fromisoformat(result.finished_at).timestamp() - result.train_seconds
    make_folder(folder)
    with (
        atomic_write(folder / FILE) as draft,
        contextlib.closing(RecordWriter(str(draft))) as writer,
    ):
        writer.write(Event(wall_time=began, file_version="brain.Event:2").SerializeToString())
        for i, point in enumerate(map(Point._make, result.curve)):
            values = {"score": point.score, "online": point.online, "episodes": point.episodes}
            values |= {f"gauges/{printable(name)}": each[i] for name, each in result.gauges.items()}
            event = Event(wall_time=began + point.seconds, step=point.steps)
            for tag, value in values.items():
                if value is not None:
                    event.summary.value.add(tag=tag, simple_value=value)
            writer.write(event.SerializeToString())
