"""Turns the agents' notes on their own settings into a few sentences for under the table."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from zoo.report.formatting import listing

PLUS = " plus "  # as in the note 'textbook DQN plus double, dueling'
MAX_NOTES = 12


class NoteDifference(NamedTuple):
    """How one note's list of features differs from that of the entry `label`."""

    label: str
    added: list[str]
    removed: list[str]

    @property
    def size(self) -> int:
        return len(self.added) + len(self.removed)

    def sentence(self, subjects: list[str]) -> str:
        is_plural = len(subjects) > 1
        be, add, omit = ("are", "add", "leave out") if is_plural else ("is", "adds", "leaves out")
        changes = " and ".join(
            f"{verb} {listing(features, most=len(features))}"
            for verb, features in ((add, self.added), (omit, self.removed))
            if features
        )
        return f"{listing(subjects)} {be} like {self.label}{', but ' if changes else ''}{changes}."


def agent_notes(notes: Mapping[str, str | None]) -> list[str]:
    """Return a sentence for each distinct note, given the notes by label.

    A note that lists features is given as its difference from an earlier one, if that is shorter.
    """
    labels: dict[str, list[str]] = defaultdict(list)
    for label, note in notes.items():
        if note:
            labels[note].append(label)
    sentences = []
    in_full: dict[str, str] = {}  # the notes that were printed in full, by their first label
    for note, subjects in list(labels.items())[:MAX_NOTES]:
        differences = (difference(note, other, label) for label, other in in_full.items())
        if shorter := [each for each in differences if each]:
            sentences.append(min(shorter, key=lambda each: each.size).sentence(subjects))
        else:
            in_full[subjects[0]] = note
            sentences.append(f"{listing(subjects)}: {note.removesuffix('.')}.")
    if len(labels) > MAX_NOTES:
        sentences.append("The other rows' notes are in `zoo leaderboard --format csv`.")
    return sentences


def difference(note: str, other: str, label: str) -> NoteDifference | None:
    """Compare two notes of the form 'BASE plus a, b', where `other` is the note of `label`.

    Return None unless they share a base and the difference is shorter than `note`'s own list.
    """
    (base, _, our_list), (other_base, _, their_list) = note.partition(PLUS), other.partition(PLUS)
    if base != other_base or not (our_list and their_list):
        return None
    ours, theirs = our_list.split(", "), their_list.split(", ")
    added = [each for each in ours if each not in theirs]
    removed = [each for each in theirs if each not in ours]
    found = NoteDifference(label, added, removed)
    return found if found.size < len(ours) else None
