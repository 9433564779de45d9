"""The file of cells that a pipeline's owner has accepted by name."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from sabot.errors import UsageError
from sabot.faults.catalogue import shipped_operators
from sabot.faults.far_misses import FAR_MISSES
from sabot.files import read_text, write_atomically
from sabot.scoring.verdict import DOUBTS, Verdict

ESCAPES_FORMAT = "sabot.escapes/1"

_HEADER = f"# {ESCAPES_FORMAT}"
_AGAINST = re.compile(r"# Accepted against O1 to O(\d+)\.")
_FIRST_RELEASE_OPERATORS = 20
_LATER_VARIANT = re.compile(
    rf"(?:-copy\d+|{'|'.join(FAR_MISSES)}|\.(?:not-approved|cannot-approve|in-a-sentence|flag))$"
)
"""The first release had one cell where there are now several, and its id stands for them all."""
_DOUBT_MARK = re.compile(rf"\s*#\s*(?:{'|'.join(DOUBTS)})\s*(?=#|$)")


def needs_accepting(cell: Verdict) -> bool:
    return any(run.outcome == "escaped" or run.outcome in DOUBTS for run in cell.runs)


@dataclass(frozen=True)
class KnownEscapes:
    """One id to a line. One marked `# unknown` or `# not_landed` is not accepted as an escape."""

    lines: tuple[str, ...] = ()
    """All but the header."""

    @classmethod
    def read(cls, path: Path) -> "KnownEscapes":
        if not path.exists():
            raise UsageError(f"{path} does not exist. Add --accept to write today's escapes to it.")
        first, *lines = [line.strip() for line in read_text(path).strip().splitlines()] or [""]
        if first != _HEADER:
            raise UsageError(
                f"{path} should start with the line `{_HEADER}`, and starts with {first!r:.60}. "
                "Give a file that --accept wrote."
            )
        return cls(tuple(lines))

    @property
    def ids(self) -> set[str]:
        return {_id(line) for line in self.lines} - {""}

    def unaccepted(self, cells: Iterable[Verdict]) -> list[Verdict]:
        """The escapes and doubts that the file does not name."""
        doubts = self.ids
        escapes = {_id(line) for line in self.lines if not _DOUBT_MARK.search(line)}
        is_released = not any(map(_AGAINST.fullmatch, self.lines))

        def is_named(cell: Verdict) -> bool:
            names = {cell.id, _LATER_VARIANT.sub("", cell.id) if is_released else cell.id}
            return not names.isdisjoint(escapes if cell.outcome == "escaped" else doubts)

        return [cell for cell in cells if needs_accepting(cell) and not is_named(cell)]

    def predates(self, operator: str) -> bool:
        """Whether a shipped operator came after the file was last accepted."""
        stated = (int(found[1]) for found in map(_AGAINST.fullmatch, self.lines) if found)
        newest = max(stated, default=_FIRST_RELEASE_OPERATORS)
        return operator in shipped_operators() and _number(operator) > newest

    def accepting(self, cells: Iterable[Verdict]) -> "KnownEscapes":
        """Replace what the file says about these cells. Keep its comments and its other cells."""
        scored = {cell.id: cell for cell in cells if cell.outcome != "excluded"}
        kept = [line for line in self.lines if not _AGAINST.fullmatch(line)]
        added = sorted(scored.keys() - self.ids)
        newest = max(map(_number, shipped_operators()))
        lines = (each for line in (*kept, *added) for each in _updated(line, scored.get(_id(line))))
        return KnownEscapes((f"# Accepted against O1 to O{newest}.", *lines))

    def write(self, path: Path) -> None:
        write_atomically(path, "\n".join([_HEADER, *self.lines, ""]).encode())


def _updated(line: str, cell: Verdict | None) -> Iterator[str]:
    if cell is None:
        yield line
        return
    comment = _DOUBT_MARK.sub("", line.removeprefix(cell.id), count=1)
    if cell.outcome == "escaped":
        yield cell.id + comment
    elif doubt := next((run.outcome for run in cell.runs if run.outcome in DOUBTS), None):
        yield f"{cell.id}  # {doubt}{comment.strip() and '  '}{comment.strip()}"
    elif comment:
        yield comment.strip()


def _id(line: str) -> str:
    return line.partition("#")[0].strip()


def _number(operator: str) -> int:
    return int(operator.removeprefix("O"))
