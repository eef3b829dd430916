"""A matchup's standings, from its stored runs."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import fmean

from zoo import stats
from zoo.config.manifest import Contest, Contestant
from zoo.config.result import Result
from zoo.store import Store


@dataclass
class Row:
    agent: str
    rank: int | None = None
    mean: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    runs: int = 0  # that succeeded
    failed: int = 0
    verdict: str | None = None
    difference: float | None = None  # from the baseline, over the seeds that both have
    p_value: float | None = None  # after Holm's correction
    auc: float | None = None
    train_seconds: float | None = None
    exact: bool = False
    cut: float | None = None  # the share of the metric's episodes that the limit ended
    reference: bool = False
    unmasked: bool = False  # it ignores the matchup's action masks, so is not ranked
    errors: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Standings:
    contest: Contest
    optimum: float | None
    rows: list[Row]


def standings(store: Store, contest: Contest) -> Standings:
    runs = {each.label: store.results(each.key, contest.seeds) for each in contest.contestants}
    scores = {label: scores_of(results, contest.metric) for label, results in runs.items()}
    rows = [summarise(contest, each, runs[each.label]) for each in contest.contestants]
    sign = 1 if contest.goal == "max" else -1
    judge(rows, scores, contest.baseline, sign)
    alike = (runs[each.label] for each in contest.contestants if not each.unmasked)
    optima = (result.optimum for results in alike for result in results.values())
    optimum = next((value for value in optima if value is not None), None)
    if contest.held_out and contest.metric == "online":
        optimum = None  # it is the scoring environment's
    return Standings(contest, optimum, ranked(rows, sign))


def board(store: Store) -> list[Standings]:
    """The matchups of the file last run, less those that have no run yet."""
    tables = [standings(store, contest) for contest in store.contests()]
    return [table for table in tables if any(row.runs or row.failed for row in table.rows)]


def scores_of(results: Mapping[int, Result], name: str) -> dict[int, float]:
    values = {seed: getattr(result, name) for seed, result in results.items()}
    return {seed: value for seed, value in values.items() if value is not None}


def mean_of(results: Mapping[int, Result], name: str) -> float | None:
    values = scores_of(results, name).values()
    return fmean(values) if values else None


def summarise(contest: Contest, contestant: Contestant, results: Mapping[int, Result]) -> Row:
    good = {seed: result for seed, result in results.items() if result.status == "ok"}
    failures = [result for result in results.values() if result.status != "ok"]
    online = contest.metric == "online"
    row = Row(
        contestant.label,
        runs=len(good),
        failed=len(failures),
        auc=mean_of(good, "auc"),
        train_seconds=mean_of(good, "train_seconds"),
        exact=bool(good) and not online and all(result.exact for result in good.values()),
        cut=mean_of(good, "training_cut" if online else "final_cut"),
        reference=contestant.reference,
        unmasked=contestant.unmasked,
    )
    logs = {result.error: result.log for result in reversed(failures)}
    for error, count in Counter(result.error for result in failures).most_common(3):
        row.errors.append(f"{count} failed: {error}" + (f" ({logs[error]})" if logs[error] else ""))
    spent = scores_of(good, "episodes" if contest.unit == "episodes" else "steps").values()
    if not contestant.reference and (short := [n for n in spent if n < contest.budget]):
        row.errors.append(f"{len(short)} stopped early, one after {min(short):,} {contest.unit}")
    scores = list(scores_of(good, contest.metric).values())
    if len(scores) < len(good):
        row.errors.append(
            f"{len(good) - len(scores)} have no online score, for want of whole episodes"
        )
    elif scores:
        estimate = stats.estimate(scores)
        row.mean, row.ci_low, row.ci_high = estimate.mean, estimate.low, estimate.high
    return row


def judge(
    rows: list[Row], scores: Mapping[str, Mapping[int, float]], baseline: str | None, sign: int
) -> None:
    """Compare with the baseline seed by seed. Failures leave a biased sample, so get no verdict."""
    sound = {
        row.agent: row for row in rows if row.mean is not None and not (row.failed or row.unmasked)
    }
    if baseline is None or baseline not in sound:
        return
    tested = []
    for label, row in sound.items():
        shared = [seed for seed in scores[label] if seed in scores[baseline]]
        if label != baseline and not row.reference and shared:
            differences = [scores[label][seed] - scores[baseline][seed] for seed in shared]
            tested.append((row, fmean(differences), stats.p_value(differences)))
    adjusted = stats.holm([p_value for *_, p_value in tested])
    for (row, difference, _), p_value in zip(tested, adjusted, strict=True):
        row.difference, row.p_value = difference, p_value
        direction = "better" if sign * difference > 0 else "worse"
        row.verdict = direction if p_value < stats.LEVEL else "not separated"


def ranked(rows: list[Row], sign: int) -> list[Row]:
    """References first. Then by mean and by auc, below every row with fewer failed runs."""

    def merit(row: Row) -> tuple[float, ...]:
        scores = (float(f"{-sign * (score or 0):.12g}") for score in (row.mean, row.auc))
        return (not row.reference, row.unmasked, row.mean is None, row.failed, *scores)

    rows = sorted(rows, key=merit)
    places: dict[tuple[float, ...], int] = {}
    contenders = [
        row for row in rows if row.mean is not None and not (row.reference or row.unmasked)
    ]
    for place, row in enumerate(contenders, 1):
        row.rank = places.setdefault(merit(row), place)
    return rows
