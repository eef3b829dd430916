"""The commands that train."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from zoo.interface.errors import FAILED

commands = typer.Typer()

File = Annotated[Path, typer.Argument(metavar="FILE", help="The matchup file.")]
Workers = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Parallel runs.", show_default="all CPUs")
]
Only = Annotated[
    list[str] | None, typer.Option(metavar="MATCHUP", help="Only this matchup; can be repeated.")
]
Cluster = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Train on this Dask scheduler's workers.")
]


@commands.command()
def run(
    file: File,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="Results folder.", show_default="results/<name> beside FILE"
        ),
    ] = None,
    workers: Workers = None,
    engine: Annotated[
        Literal["auto", "python"],
        typer.Option(help="'python' steps the real Gymnasium environment, never a twin."),
    ] = "auto",
    only: Only = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check the file; say what would be trained, and why.")
    ] = False,
    keep_going: Annotated[
        bool, typer.Option("--keep-going", help="If a plugin does not load, fail only its rows.")
    ] = False,
    keep_stale: Annotated[
        bool,
        typer.Option("--keep-stale", help="If code or data has changed, keep the old runs."),
    ] = False,
    cluster: Cluster = None,
    shard: Annotated[
        str | None, typer.Option(metavar="I/N", help="Train one of N parts, in its own folder.")
    ] = None,
) -> None:
    """Train the runs that are missing, and print the leaderboard."""
    from zoo.cli.run import run_file
    from zoo.experiment.options import Options
    from zoo.experiment.results_folder import default_folder
    from zoo.experiment.shards import Shard

    options = Options(workers, only or (), keep_stale, Shard.parse(shard or "1/1"), cluster)
    folder = out or default_folder(file, options.shard)
    if not run_file(file, folder, options, engine, keep_going=keep_going, dry_run=dry_run):
        raise typer.Exit(FAILED)


@commands.command()
def tune(
    file: File,
    trials: Annotated[int, typer.Option(min=2, metavar="N", help="Trials per agent.")] = 40,
    seeds: Annotated[int, typer.Option(min=1, max=1000, metavar="N", help="Seeds per trial.")] = 5,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Trials folder.", show_default="results/<name>.trials"),
    ] = None,
    workers: Workers = None,
    only: Only = None,
    cluster: Cluster = None,
) -> None:
    """Give every agent the same search for its parameters, and write <name>.tuned.yaml."""
    from zoo.cli.tune import tune_file
    from zoo.experiment.options import Options

    folder = out or file.parent / "results" / f"{file.stem}.trials"
    if not tune_file(file, folder, Options(workers, only or (), cluster=cluster), trials, seeds):
        raise typer.Exit(FAILED)


@commands.command()
def prune(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A folder that `zoo run` wrote to.")
    ],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count them.")] = False,
) -> None:
    """Delete the runs of agents, settings or code that are no longer on the leaderboard."""
    from zoo.experiment.progress import say
    from zoo.report.formatting import counted
    from zoo.store.pruning import prune

    runs = counted(prune(folder, dry_run, say), "run")
    print(f"{'Would delete' if dry_run else 'Deleted'} {runs} from {folder}")


@commands.command()
def record(
    file: File,
    matchup: Annotated[str, typer.Argument(metavar="MATCHUP")],
    agent: Annotated[str, typer.Argument(metavar="AGENT")],
    out: Annotated[Path, typer.Argument(metavar="OUT", help="A new .npz or .csv file.")],
    seed: Annotated[int, typer.Option(min=0, metavar="N")] = 0,
) -> None:
    """Train one agent on one seed, and write its steps to a file that others can learn from."""
    from zoo.cli.record_dataset import record

    if not record(file, matchup, agent, out, seed):
        raise typer.Exit(FAILED)
