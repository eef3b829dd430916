"""The latest observations of an episode, as a recurrent network's input.

A sequence takes a fixed number of input rows, oldest observation first. One more column, the last,
is 1 in the rows that are in use.
"""

from typing import Any

from numpy.typing import NDArray

from zoo.interface.decorators import compiled
from zoo.parts.nn.inputs import Inputs
from zoo.parts.replay.buffer import Batch, Replay
from zoo.parts.replay.image_frames import ImageInputs


class Window:
    """The sequence that leads up to the present."""

    def __init__(self, inputs: Inputs | ImageInputs, rows: NDArray[Any]) -> None:
        self.inputs, self.rows, self.used = inputs, rows, 0

    def push(self, observation: Any) -> None:
        if self.used == len(self.rows):
            self.rows[:-1] = self.rows[1:]
            self.used -= 1
        self.inputs.write(self.rows, self.used, observation)
        self.rows[self.used, -1] = 1
        self.used += 1

    def clear(self) -> None:
        self.rows[:, -1] = self.used = 0


@compiled
class SequenceReplay(Replay):
    """Replays each step with the sequences that a `Window` held at its two ends."""

    def write_inputs(self, batch: Batch, row: int, first: int, last: int) -> None:
        length = len(batch.inputs) // batch.size
        self.write_sequence(batch.inputs[row * length : (row + 1) * length], first, length)
        following = batch.next_inputs[row * length : (row + 1) * length]
        used = self.write_sequence(following, last, length - 1)
        self.inputs.write(following, used, self.next_observations[last])
        following[used, -1] = 1

    def write_sequence(self, rows: NDArray[Any], slot: int, most: int) -> int:
        """Write up to `most` observations that end with the one at `slot`, and return how many."""
        used = min(most, 1)
        while used < most:
            before = slot - 1 if slot else self.size - 1
            if before == self.newest or self.ended[before]:
                break
            slot, used = before, used + 1
        for row in range(len(rows)):
            rows[row, -1] = row < used
            if row < used:
                self.inputs.write(rows, row, self.observations[slot])
                slot = self.after(slot)
        return used
