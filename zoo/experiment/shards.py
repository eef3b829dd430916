"""Splits a file's runs into parts, for `--shard I/N`."""

from dataclasses import dataclass

from zoo.interface.errors import BadInput


@dataclass(frozen=True)
class Shard:
    """One of `total` parts of a plan's runs. The split does not depend on what is stored."""

    number: int = 1
    total: int = 1

    @classmethod
    def parse(cls, text: str) -> "Shard":
        """Read 'I/N'. Shard 0 means the last shard, so job arrays can count from 0 or from 1."""
        number, _, total = text.partition("/")
        if not (number.isdecimal() and total.isdecimal() and 0 < int(total) >= int(number)):
            raise BadInput(f"a shard is I/N with I from 1 to N, as in 2/8, not '{text}'")
        return cls(int(number) or int(total), int(total))

    def contains(self, key: str, seed_index: int) -> bool:
        """Whether a run is in this shard. The key offsets the seeds, so all shards get work."""
        return (int(key[:8], 16) + seed_index) % self.total == self.number - 1
