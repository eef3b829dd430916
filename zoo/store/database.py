"""The results folder's SQLite database. It holds JSON and safetensors, and never a pickle."""

import contextlib
import dataclasses
import json
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from pydantic_core import from_json  # twice as fast as json's

from zoo.interface.errors import BadInput, NoSpace
from zoo.provenance.keys import Provenance
from zoo.records.matchup import Entry, Matchup
from zoo.records.result import Result

FILE = "runs.sqlite"
FORMAT = 2
SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS runs (
    key TEXT NOT NULL, seed INTEGER NOT NULL, status TEXT NOT NULL, result TEXT NOT NULL,
    policy BLOB, PRIMARY KEY (key, seed)
);
CREATE TABLE IF NOT EXISTS matchups (position INTEGER PRIMARY KEY, matchup TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS inputs (
    key TEXT NOT NULL, name TEXT NOT NULL, digest TEXT NOT NULL, PRIMARY KEY (key, name, digest)
);
CREATE TABLE IF NOT EXISTS origins (
    key TEXT NOT NULL, lineage TEXT NOT NULL, origin TEXT NOT NULL, PRIMARY KEY (lineage, key)
);
CREATE TABLE IF NOT EXISTS source (file TEXT);
PRAGMA user_version = {FORMAT};
COMMIT;
"""
ENTRIES = "contestants"  # the field of a stored matchup that lists its entries
TABLES_WITH_KEYS = ("runs", "inputs", "origins")

DataDigests = list[tuple[str, str]]  # (file, digest); a file repeats if it changed between runs


class Store:
    """Reads and writes the runs, matchups and provenances of one results folder."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection
        self.snapshot: list[Matchup] | None = None  # if set, `matchups` returns this instead

    def set_matchups(self, matchups: Sequence[Matchup]) -> None:
        """Set the board's matchups. Runs outside them are kept, in case they are wanted again."""
        rows = [(i, matchup_as_json(each)) for i, each in enumerate(matchups)]
        with self.connection:
            self.connection.execute("DELETE FROM matchups")
            self.connection.executemany("INSERT INTO matchups VALUES (?, ?)", rows)

    def matchups(self) -> list[Matchup]:
        if self.snapshot is not None:
            return self.snapshot
        rows = self.connection.execute("SELECT matchup FROM matchups ORDER BY position").fetchall()
        return [matchup_from_json(text) for (text,) in rows]

    def set_source(self, file: str | None) -> None:
        """Record the path of the matchup file, relative to the results folder."""
        with self.connection:
            self.connection.execute("DELETE FROM source")
            self.connection.execute("INSERT INTO source VALUES (?)", (file,))

    def source(self) -> str | None:
        return next((file for (file,) in self.connection.execute("SELECT file FROM source")), None)

    def add(
        self,
        runs: Iterable[tuple[str, int, Result, bytes | None]],
        inputs: Iterable[tuple[str, str, str]] = (),
    ) -> None:
        """Store (key, seed, result, policy) runs, and the (key, file, digest) data they read.

        A stored failure is replaced, but a stored success never is.
        """
        rows = [
            (key, seed, result.status, result_as_json(result), policy)
            for key, seed, result, policy in runs
        ]
        with self.connection:
            self.connection.executemany(
                """INSERT INTO runs VALUES (?, ?, ?, ?, ?) ON CONFLICT (key, seed) DO UPDATE
                SET status = excluded.status, result = excluded.result, policy = excluded.policy
                WHERE status != 'ok'""",
                rows,
            )
            self.connection.executemany("INSERT OR IGNORE INTO inputs VALUES (?, ?, ?)", inputs)

    def finished_seeds(self, key: str, status: str = "ok") -> set[int]:
        query = "SELECT seed FROM runs WHERE key = ? AND status = ?"
        return {seed for (seed,) in self.connection.execute(query, (key, status))}

    def results(self, key: str, seeds: Iterable[int]) -> dict[int, Result]:
        """Return the stored results of these seeds, in the order of `seeds`."""
        seeds = list(seeds)
        wanted = "seed IN (SELECT value FROM json_each(?))"
        query = f"SELECT seed, result FROM runs WHERE key = ? AND {wanted}"
        rows = dict(self.connection.execute(query, (key, json.dumps(seeds))))
        return {seed: Result(**from_json(rows[seed])) for seed in seeds if seed in rows}

    def policy(self, key: str, seed: int) -> bytes | None:
        query = "SELECT policy FROM runs WHERE key = ? AND seed = ?"
        return next((policy for (policy,) in self.connection.execute(query, (key, seed))), None)

    def inputs(self, key: str) -> dict[str, DataDigests]:
        """Return the data files that a key's runs read, by edition (`key`, `key~2` and so on)."""
        query = "SELECT key, name, digest FROM inputs WHERE key BETWEEN ?1 AND ?1 || '~:'"
        found = defaultdict(list)
        for edition, name, digest in self.connection.execute(query, (key,)):
            found[edition].append((name, digest))
        return dict(found)

    def add_provenances(self, provenances: Mapping[str, Sequence[Provenance]]) -> None:
        rows = (
            (key, provenance.settings_hash, json.dumps(vars(provenance)))
            for key, several in provenances.items()
            for provenance in several
        )
        with self.connection:
            self.connection.executemany("INSERT OR IGNORE INTO origins VALUES (?, ?, ?)", rows)

    def provenances(self, *, settings_hash: str = "", key: str = "") -> dict[str, Provenance]:
        """Return the provenances with a given settings hash or key, by key and newest first."""
        column = "lineage" if settings_hash else "key"
        query = f"SELECT key, origin FROM origins WHERE {column} = ? ORDER BY rowid DESC"
        rows = self.connection.execute(query, (settings_hash or key,))
        return {key: Provenance(**json.loads(text)) for key, text in rows}

    def runs_except(self, keys: Collection[str]) -> list[tuple[str, int]]:
        """Return the key and seed of every run whose key is not in `keys`."""
        runs = self.connection.execute("SELECT key, seed FROM runs")
        return [(key, seed) for key, seed in runs if key not in keys]

    def keep_only(self, keys: Collection[str]) -> None:
        with self.connection:
            for table in TABLES_WITH_KEYS:
                query = f"DELETE FROM {table} WHERE key NOT IN (SELECT value FROM json_each(?))"
                self.connection.execute(query, (json.dumps(list(keys)),))
        self.connection.execute("VACUUM")


def matchup_as_json(matchup: Matchup) -> str:
    data = dataclasses.asdict(matchup)
    data[ENTRIES] = data.pop("entries")
    return json.dumps(data)


def matchup_from_json(text: str) -> Matchup:
    data = json.loads(text)
    entries = [Entry(**each) for each in data.pop(ENTRIES)]
    return Matchup(**data, entries=entries)


def result_as_json(result: Result) -> str:
    text = json.dumps(vars(result), allow_nan=False, ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="replace").decode()  # a file name in an error may be invalid UTF-8


@contextlib.contextmanager
def empty_store() -> Iterator[Store]:
    with contextlib.closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript(SCHEMA)
        yield Store(connection)


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(f"cannot make the folder {folder}: {error.strerror}") from None


@contextlib.contextmanager
def open_store(folder: Path, *, create: bool = False) -> Iterator[Store]:
    """Open a folder's database, and turn SQLite's errors into messages for the user.

    The default journal is kept, because write-ahead logs do not work on network file systems.
    """
    path = folder / FILE
    if create:
        make_folder(folder)
    elif not path.is_file():
        hint = f", which by default is {folder.parent / 'results' / folder.stem}" * folder.is_file()
        raise BadInput(f"{folder} holds no results. Give the folder that `zoo run` wrote to{hint}.")
    try:
        with contextlib.closing(sqlite3.connect(path, timeout=60)) as connection:
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            if version > FORMAT:
                problem = f"{path} has format {version}, and this zoo reads up to {FORMAT}."
                raise BadInput(f"{problem} Upgrade zoo, or give another folder.")
            tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
            if (version or tables) and not tables.issuperset(TABLES_WITH_KEYS):
                raise BadInput(f"{path} is another program's database. Give another folder.")
            if create:
                connection.executescript(SCHEMA)
            if create or version:
                yield Store(connection)
            else:  # another command has created the file, but not yet its tables
                with empty_store() as store:
                    yield store
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname in ("SQLITE_FULL", "SQLITE_IOERR_WRITE"):
            raise NoSpace(path, error) from None
        raise BadInput(f"cannot use {path}: {error}") from None
