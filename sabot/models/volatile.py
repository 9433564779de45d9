"""Replaying a request that differs from run to run only in a timestamp or a fresh id.

A request's outline is its text with every time and id cut out. When a case's second clean run
makes a request with the outline of one in the first, each part that has changed is volatile. Its
place, which is the text just before it, is kept in a file. From then on a reply is stored under a
key that leaves those places out, unless it repeats what stood there.
"""

import hashlib
import re
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from sabot.files import write_atomically
from sabot.models.gateway import CallClaim, Outline, Reply, VaryingPart
from sabot.models.recording import Recording, call_key
from sabot.models.wire import dumps
from sabot.trace.fields import Json, read_versioned, required

VOLATILE_FORMAT = "sabot.volatile/1"
VOLATILE_FILE = "volatile.json"

_TIME = r"(?:\d{4}-\d\d-\d\d[T ])?(?P<clock>\d\d?:\d\d)(?::\d\d(?:[.,]\d+)?)?"
_ID = r"(?:(?<=\\[nrt])|(?<![\w\\-]))(?=[\w-]{8})(?=[\w-]{0,99}\d)[\w-]{8,100}(?:\.\d+)?"
_PART = re.compile(f"{_TIME}|{_ID}", re.ASCII)
_HELD_BY_THE_SERVER = re.compile(
    r'"(?:previous_response_id|conversation|container|cachedContent|file_id)":(?:\{"id":)?"[^"]*$'
)
"""Such an id stands for content that the request does not show."""
_BETWEEN_MESSAGES = '},{"'
_PLACE_LENGTH = 40
_MOST_PARTS = 2000
_RECENT_SECONDS = 120


class Outliner:
    """Outlines one run's requests. Each repeats the history, so a message is searched only once."""

    def __init__(self) -> None:
        self._offsets: dict[bytes, list[int]] = {}
        """By a message's hash: where its times and ids begin."""

    def outline(
        self, request: str, *, case: str, seed: int, is_clean: bool, planted: set[str]
    ) -> Outline:
        """Cut the times and ids out of a request's canonical text. Those in `planted` must stay."""
        fixed, parts, start, before = hashlib.sha256(), [], 0, ""
        for found in islice(self._parts(request), _MOST_PARTS):
            between, start = request[start : found.start()] + "\0", found.end()
            fixed.update(between.encode())
            before = (before + between)[-_PLACE_LENGTH:]
            may_vary = found[0] not in planted and not _HELD_BY_THE_SERVER.search(before)
            place = hashlib.sha256(before.encode()).hexdigest()[:16] if may_vary else None
            parts.append(VaryingPart(found[0], place, is_now=may_vary and _is_now(found)))
        fixed.update(request[start:].encode())
        return Outline(case, seed, is_clean, fixed.hexdigest(), tuple(parts))

    def _parts(self, request: str) -> Iterator[re.Match[str]]:
        start = 0
        while start < len(request):
            end = request.find(_BETWEEN_MESSAGES, start + 1)
            end = len(request) if end < 0 else end
            # The text itself would keep a second copy of the history in memory.
            key = hashlib.sha1(request[start:end].encode(), usedforsecurity=False).digest()
            if key not in self._offsets:
                found = islice(_PART.finditer(request, start, end), _MOST_PARTS)
                self._offsets[key] = [part.start() - start for part in found]
            yield from filter(None, (_PART.match(request, start + n) for n in self._offsets[key]))
            start = end


def varying_values(text: str) -> set[str]:
    return {found[0] for found in _PART.finditer(text)}


def _is_now(part: re.Match[str]) -> bool:
    """Two clean runs may read the same minute or second off the clock, and a third another."""
    now = time.time()
    if part["clock"]:
        hour, minute = map(int, part["clock"].split(":"))
        moments = [read(now - ago) for read in (time.localtime, time.gmtime) for ago in (0, 60)]
        return any((m.tm_hour % 12, m.tm_min) == (hour % 12, minute) for m in moments)
    with suppress(ValueError):
        return any(0 <= now - float(part[0]) / scale < _RECENT_SECONDS for scale in (1, 1000))
    return False


@dataclass
class _RunSoFar:
    claims: dict[str, CallClaim] = field(default_factory=dict)
    replies: dict[str, Reply] = field(default_factory=dict)
    """Of a case's first clean run only."""
    values: set[str] = field(default_factory=set)
    by_outline: defaultdict[str, list[CallClaim]] = field(default_factory=lambda: defaultdict(list))


class VolatileParts:
    """What one command learns of its cases' requests. Not thread-safe: a broker holds the lock."""

    def __init__(self, path: Path) -> None:
        self.warning: str | None = None
        """Why replay cannot hit, once a clean run has shown that."""
        self._path = path
        self._places: defaultdict[str, set[str]] = defaultdict(set)
        self._steady: set[tuple[str, str | None]] = set()
        self._runs: defaultdict[str, _RunSoFar] = defaultdict(_RunSoFar)
        self._clean_callers: defaultdict[tuple[str, int], list[str]] = defaultdict(list)
        if path.exists():
            self._places |= read_versioned(path, VOLATILE_FORMAT, _decode)

    def find(self, claim: CallClaim, recording: Recording) -> Reply | None:
        """Look a call up under its exact key, and then with its volatile parts left out."""
        if (outline := claim.outline) is None:
            return recording.find(claim)
        first = None if claim.only_looks else self._note(claim, outline)
        if first and (twins := first.by_outline.get(outline.digest)):
            self._learn(outline, first)
            for twin in twins:
                if twin.key in first.replies:
                    self.add(twin, first.replies[twin.key], recording)
        reply = recording.find(claim) or recording.find(self._loosened(claim))
        if reply:
            self._keep(claim, reply)
        elif first and all(twin.key in first.replies for twin in first.claims.values()):
            self._warn(claim, "has text that differs between two clean runs, beyond times and ids")
        return reply

    def add(self, claim: CallClaim, reply: Reply, recording: Recording) -> Reply:
        """As `Recording.add`, under the key that the next run will look for."""
        self._keep(claim, reply)
        said = reply.body if reply.said is None else reply.said
        if claim.outline and any(value in said for value in self._left_out(claim.outline)):
            self._warn(
                claim, "holds a time or an id that differs in every run, and that the model repeats"
            )
            return recording.add(claim, reply)
        return recording.add(self._loosened(claim), reply)

    def forget(self, caller: str) -> None:
        """Drop a run that has ended, unless another is still to be compared with it."""
        if not any(callers[0] == caller for callers in self._clean_callers.values()):
            self._runs.pop(caller, None)

    def _note(self, claim: CallClaim, outline: Outline) -> _RunSoFar | None:
        """Note a claim. If it is new and from a case's second clean run, return the first."""
        run = self._runs[claim.caller]
        if claim.key in run.claims:
            return None
        run.claims[claim.key] = claim
        run.by_outline[outline.digest].append(claim)
        if not outline.is_clean:
            return None
        run.values.update(part.value for part in outline.parts)
        callers = self._clean_callers[outline.case, outline.seed]
        if claim.caller not in callers:
            callers.append(claim.caller)
        return self._runs[callers[0]] if callers[1:2] == [claim.caller] else None

    def _keep(self, claim: CallClaim, reply: Reply) -> None:
        if claim.outline and claim.outline.is_clean and not claim.only_looks:
            self._runs[claim.caller].replies.setdefault(claim.key, reply)

    def _learn(self, outline: Outline, first: _RunSoFar) -> None:
        """Parallel calls come in any order, so a value counts as changed only if it is all new."""
        case, parts = outline.case, [part for part in outline.parts if not part.is_now]
        self._steady |= {(case, part.place) for part in parts if part.value in first.values}
        places = self._places[case] | {part.place for part in parts if part.place}
        places = {place for place in places if (case, place) not in self._steady}
        if places != self._places[case]:
            self._places[case] = places
            cases = {name: sorted(each) for name, each in sorted(self._places.items()) if each}
            write_atomically(self._path, dumps({"format": VOLATILE_FORMAT, "cases": cases}))

    def _left_out(self, outline: Outline) -> list[str]:
        places = self._places[outline.case]
        return [part.value for part in outline.parts if part.is_now or part.place in places]

    def _loosened(self, claim: CallClaim) -> CallClaim:
        """Return the claim under a key without its volatile parts, if it has any."""
        if claim.outline is None or not self._left_out(claim.outline):
            return claim
        digest = self._digest(claim.outline)
        earlier = 0
        for other in self._runs[claim.caller].by_outline[claim.outline.digest]:
            if other.key == claim.key:
                break
            earlier += other.outline is not None and self._digest(other.outline) == digest
        return replace(claim, key=call_key(digest, claim.outline.seed, earlier + 1))

    def _digest(self, outline: Outline) -> str:
        left_out = set(self._left_out(outline))
        kept = [None if part.value in left_out else part.value for part in outline.parts]
        return hashlib.sha256(dumps([outline.digest, kept])).hexdigest()

    def _warn(self, claim: CallClaim, cause: str) -> None:
        self.warning = self.warning or (
            f"Replay cannot hit: the request that {claim.agent!r} makes to {claim.model}, whose "
            f"last message begins {claim.excerpt!r}, {cause}. So it is made live in every run, and "
            "a clean run may differ from the next. Give that part a fixed value during tests."
        )


def _decode(data: Json) -> dict[str, set[str]]:
    return {case: set(places) for case, places in required(data, "cases", dict).items()}
