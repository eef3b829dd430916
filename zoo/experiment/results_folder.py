"""Chooses the results folder, and refuses one in which other files would be overwritten."""

from pathlib import Path

from zoo.experiment.shards import Shard
from zoo.interface.errors import BadInput
from zoo.report.writing_files import BOARD_FILES
from zoo.store.database import FILE, open_store


def default_folder(file: Path, shard: Shard) -> Path:
    """`results/<stem>` beside the file. Refused if it belongs to another file with that stem."""
    part = f"-{shard.number}-of-{shard.total}" if shard.total > 1 else ""
    folder = file.parent / "results" / f"{file.stem}{part}"
    if file.is_file() and (folder / FILE).is_file():
        with open_store(folder) as store:
            owner = file.with_name(Path(store.source() or file).name)
        if owner.stem == file.stem and owner.is_file() and not owner.samefile(file):
            fix = "Rename one of the two files, or give another folder with --out."
            raise BadInput(f"{folder} holds the results of {owner.name}, not {file.name}. {fix}")
    return folder


def refuse_foreign_board(folder: Path) -> None:
    """A leaderboard in a folder with no store is not zoo's to replace."""
    paths = (folder / f"leaderboard.{suffix}" for suffix in BOARD_FILES)
    found = [path for path in paths if path.exists()]
    if found and not (folder / FILE).exists():
        fix = "Move it, or give another folder."
        raise BadInput(f"{found[0]} is not from a run in this folder, and would be replaced. {fix}")
