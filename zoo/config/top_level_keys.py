"""Validates a matchup file's top-level keys. Those that start with `x-` are ignored."""

from zoo.config import schema
from zoo.config.document import Document, KeyPath
from zoo.config.size_limits import MAX_RUNS


def read_top_level(document: Document) -> tuple[schema.FileConfig, set[str]]:
    """Validate the file's top-level keys, and refuse too many runs before any code is loaded."""
    data = {} if document.data is None else document.data
    if isinstance(data, dict):
        data = {key: value for key, value in data.items() if not str(key).startswith("x-")}
    file, faulty = schema.read_section(document, (), data, schema.FileConfig)
    runs = 0
    for name, config in file.matchups.items():
        if isinstance(config, dict) and isinstance(agents := config.get("agents"), list):
            seeds = config.get("seeds", file.seeds)
            seeds = len(seeds) if isinstance(seeds, list) else seeds
            runs += len(agents) * (seeds if type(seeds) is int and seeds <= schema.MAX_SEEDS else 0)
            limit_runs(document, ("matchups", name), runs)
    return file, faulty


def limit_runs(document: Document, place: KeyPath, runs: int) -> None:
    if runs > MAX_RUNS:
        document.report(place, f"the file asks for more than {MAX_RUNS:,} runs. Split it.")
        document.check()
