"""What agents say of themselves, in few lines however many rows are alike."""

from collections import defaultdict
from collections.abc import Mapping

from zoo.report.formatting import listing

PLUS = " plus "  # as in the note 'textbook DQN plus double, dueling'
MOST_NOTES = 12


def agent_notes(notes: Mapping[str, str | None]) -> list[str]:
    """A sentence for each distinct note. `notes` has each label's."""
    labels: dict[str, list[str]] = defaultdict(list)
    for label, note in notes.items():
        if note:
            labels[note].append(label)
    sentences = []
    in_full: dict[str, str] = {}  # the notes that are spelt out, by their first label
    for note, alike in list(labels.items())[:MOST_NOTES]:
        briefer = (difference(note, other, label) for label, other in in_full.items())
        words = min([note, *filter(None, briefer)], key=len)
        if words == note:
            in_full[alike[0]] = note
        sentences.append(f"{listing(alike)}: {words.removesuffix('.')}.")
    if len(labels) > MOST_NOTES:
        sentences.append("The other rows' notes are in `zoo leaderboard --format csv`.")
    return sentences


def difference(note: str, other: str, label: str) -> str | None:
    """`note` in terms of `other`, which is `label`'s, if both list additions to the same thing."""
    (base, _, ours), (other_base, _, theirs) = note.partition(PLUS), other.partition(PLUS)
    if base != other_base or not (ours and theirs):
        return None
    added = [each for each in ours.split(", ") if each not in theirs.split(", ")]
    dropped = [each for each in theirs.split(", ") if each not in ours.split(", ")]
    changes = {"without": dropped, "with": added}
    parts = (f"{word} {', '.join(items)}" for word, items in changes.items() if items)
    return f"as {label}, {' and '.join(parts)}".removesuffix(", ")
