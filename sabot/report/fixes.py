"""What `sabot fix` found: stored in the run folder, and shown in the terminal."""

import json
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from sabot.files import write_atomically
from sabot.report.terminal import say, terminal
from sabot.report.words import command_line, folder_name
from sabot.scoring.table import count
from sabot.validated import read_validated

FIXES_FILE = "fixes.json"
_UNSEEN_REQUESTS = (
    "They may block a request unlike every case. Add cases that find nothing, or are refused."
)


class Fix(BaseModel):
    """A guard at its place, which was run and did close these cells."""

    guard: str
    code: str
    promise: str
    weaknesses: tuple[str, ...]
    cells: tuple[str, ...]


class Unfixed(BaseModel):
    """The cells of a weakness that stay open, and what the user's own check must do."""

    weakness: str
    title: str
    cells: tuple[str, ...]
    why: str
    place: str
    question: str


class Fixes(BaseModel):
    format: Literal["sabot.fixes/1"] = "sabot.fixes/1"
    before: int
    """Escapes without the guards."""
    after: int
    unknown: int = 0
    """The faults of which Sabot cannot tell whether they escaped. No guard is sought for them."""
    fixes: tuple[Fix, ...]
    unfixed: tuple[Unfixed, ...]
    module: str | None
    config: str | None
    search_calls: dict[str, int]
    """The model calls of the search, `live` and `replayed`. The guards themselves make none."""

    def of(self, weakness: str) -> list[Fix]:
        return [fix for fix in self.fixes if weakness in fix.weaknesses]


def write_fixes(fixes: Fixes, folder: Path) -> None:
    write_atomically(folder / FIXES_FILE, json.dumps(fixes.model_dump(), indent=1).encode())


def read_fixes(folder: Path) -> Fixes | None:
    """The next test of the folder deletes them, so they are always those of its traces."""
    path = folder / FIXES_FILE
    return read_validated(path, Fixes) if path.is_file() else None


def print_fixes(fixes: Fixes) -> None:
    out = terminal()
    if fixes.unknown:
        unknown = f"The outcome of {count(fixes.unknown, 'fault')} is unknown"
        say(out, f"{unknown}, and gets no fix. `sabot test` says how to settle that.", "yellow")
    if not fixes.before:
        escaped = "is known to have escaped" if fixes.unknown else "escaped"
        say(out, f"No fault {escaped}, so there is nothing to fix.", "bold")
        return
    with_guards = f"{fixes.after} with {count(len(fixes.fixes), 'guard')}"
    result = with_guards if fixes.fixes else "and no guard could be shown to close one"
    say(out, f"Escapes: {fixes.before} now, {result}.", "bold")
    for fix in fixes.fixes:
        out.print()
        say(out, f"Closes {len(fix.cells)}: {fix.promise}", "green")
        say(out, fix.code, indent=2)
    for each in fixes.unfixed:
        out.print()
        say(out, f"Still open ({len(each.cells)}): {each.title.rpartition(': ')[0]}.", "red")
        say(out, each.why, indent=2)
        say(out, f"Your own check, {each.place}, must answer: {each.question}", indent=2)
    out.print()
    if fixes.module and fixes.config:
        say(out, "Every clean case still passes, and the guards add no model call.")
        say(out, _UNSEEN_REQUESTS)
        say(out, f"The guarded pipeline is in {folder_name(Path(fixes.module))}. Test it with:")
        say(out, f"sabot test --config {command_line(folder_name(Path(fixes.config)))}", indent=2)
    live, replayed = fixes.search_calls["live"], fixes.search_calls["replayed"]
    say(out, f"The search made {count(live, 'live model call')}, and replayed {replayed}.")
