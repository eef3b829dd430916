"""The results folder's SQLite database. It holds JSON and safetensors, and never a pickle."""

import contextlib
import dataclasses
import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from zoo.config.manifest import Contest, Contestant
from zoo.config.result import Result
from zoo.errors import BadInput

FILE = "runs.sqlite"
FORMAT = 1
SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS runs (
    key TEXT NOT NULL, seed INTEGER NOT NULL, status TEXT NOT NULL, result TEXT NOT NULL,
    policy BLOB, PRIMARY KEY (key, seed)
);
CREATE TABLE IF NOT EXISTS matchups (position INTEGER PRIMARY KEY, matchup TEXT NOT NULL);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Store:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection

    def set_contests(self, contests: Sequence[Contest]) -> None:
        """Say which runs make up the board. Other runs stay, in case they are wanted again."""
        rows = [(i, json.dumps(dataclasses.asdict(each))) for i, each in enumerate(contests)]
        with self.connection:
            self.connection.execute("DELETE FROM matchups")
            self.connection.executemany("INSERT INTO matchups VALUES (?, ?)", rows)

    def contests(self) -> list[Contest]:
        rows = self.connection.execute("SELECT matchup FROM matchups ORDER BY position")
        return [
            Contest(**{**data, "contestants": [Contestant(**each) for each in data["contestants"]]})
            for data in (json.loads(text) for (text,) in rows)
        ]

    def add(self, runs: Iterable[tuple[str, int, Result, bytes | None]]) -> None:
        """Store runs by key and seed, each with its policy. A success is never replaced."""
        rows = [
            (key, seed, result.status, json.dumps(vars(result), allow_nan=False), policy)
            for key, seed, result, policy in runs
        ]
        with self.connection:
            self.connection.executemany(
                """INSERT INTO runs VALUES (?, ?, ?, ?, ?) ON CONFLICT (key, seed) DO UPDATE
                SET status = excluded.status, result = excluded.result, policy = excluded.policy
                WHERE status != 'ok'""",
                rows,
            )

    def finished_seeds(self, key: str) -> set[int]:
        query = "SELECT seed FROM runs WHERE key = ? AND status = 'ok'"
        return {seed for (seed,) in self.connection.execute(query, (key,))}

    def results(self, key: str, seeds: Iterable[int]) -> dict[int, Result]:
        """The stored ones among these runs, in the order of `seeds`."""
        rows = dict(self.connection.execute("SELECT seed, result FROM runs WHERE key = ?", (key,)))
        return {seed: Result(**json.loads(rows[seed])) for seed in seeds if seed in rows}

    def policy(self, key: str, seed: int) -> bytes | None:
        query = "SELECT policy FROM runs WHERE key = ? AND seed = ?"
        return next((policy for (policy,) in self.connection.execute(query, (key, seed))), None)


@contextlib.contextmanager
def open_store(folder: Path, *, create: bool = False) -> Iterator[Store]:
    path = folder / FILE
    if not create and not path.is_file():
        hint = f", which by default is {folder.parent / 'results' / folder.stem}" * folder.is_file()
        raise BadInput(f"{folder} holds no results. Give the folder that `zoo run` wrote to{hint}.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(f"cannot make the folder {folder}: {error.strerror}") from None
    try:
        with contextlib.closing(sqlite3.connect(path, timeout=60)) as connection:
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            if version > FORMAT:
                raise BadInput(
                    f"{path} has format {version}, and this zoo reads {FORMAT}. Upgrade."
                )
            if version == 0 and create:
                connection.executescript(SCHEMA)
            yield Store(connection)
    except sqlite3.DatabaseError as error:
        raise BadInput(f"cannot use {path}: {error}") from None
