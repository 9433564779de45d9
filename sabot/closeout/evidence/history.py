"""The events before a message, kept so that each claim costs a bounded amount of work."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from sabot.closeout.claims.claim import Assessment, Claim
from sabot.closeout.events import CLIPPED, Event, as_text
from sabot.closeout.evidence import results
from sabot.closeout.evidence.calls import AgentCall
from sabot.closeout.vocabulary import Vocabulary
from sabot.closeout.words import atoms, identifier, is_identifier, leaves, name_parts, numbers

WINDOW = 100
"""How many calls of one sort a claim is compared with, besides those that name its object."""
_NO_SOURCE = r"^(?:/tmp/|/private/|/var/|\$|[^.*]*$)"

Witness = Callable[[Claim, Assessment, "History"], Assessment]
"""Something outside the record that may revise a finding, as the repository can."""


def latest(calls: list[AgentCall]) -> list[AgentCall]:
    return calls[: -WINDOW - 1 : -1]


class Facts:
    """The identifiers, numbers and words in what the agent was given."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._everyday = vocabulary.everyday
        self.seen: dict[str, int] = {}
        self.numbers: dict[float, int] = {}
        self.fields: dict[str, dict[str, int]] = {}
        """The values that results gave for each key."""
        self.kinds: dict[str, set[str]] = {}
        """For an identifier, the nouns of the keys that it stood under."""
        self.descriptions: dict[str, set[str]] = {}
        """For an identifier of a nested object, that object's words."""
        self.words: set[str] = set()
        self.writes: dict[str, list[AgentCall]] = {}
        self.reads: dict[str, list[AgentCall]] = {}
        self.object_nouns: set[str] = set()
        """The kinds of object that were looked up one by one."""
        self._names: dict[str, dict[str, set[str]]] = {}
        """By its last word, each name that a result gave, and the objects that go with it."""
        self._qualities: set[str] = set()
        """Words that results use outside names, as "laptop" in a bag's laptop pocket."""
        self.clipped = False

    def add_text(self, text: str, position: int) -> None:
        found = atoms(text)
        endings = (atom.rpartition("_")[2] for atom in found)  # People shorten card_7711 to 7711.
        self.seen.update(dict.fromkeys((*found, *endings), position))
        self.numbers.update(dict.fromkeys(numbers(text), position))
        self.clipped = self.clipped or CLIPPED.strip() in text

    def add_call(self, call: AgentCall) -> None:
        self.add_text(call.output, call.position)
        if call.status == "ok":
            self.add_text(as_text(call.arguments), call.position)
        for name in call.subjects.values():
            (self.writes if call.writes else self.reads).setdefault(name, []).append(call)
        for key, name in call.subjects.items():
            self.kinds.setdefault(name, set()).update(_kind(key))
        if isinstance(call.data, str):
            return
        self._add_names(call)
        described: dict[int, set[str]] = {}
        for key, text, holder in leaves(call.data):
            words = name_parts(f"{key} {text[:60]}")
            self.words.update(words, (part[:3] for part in name_parts(key)))
            if not call.is_name_key(key):
                self._qualities.update(words)
            self.fields.setdefault("".join(name_parts(key)), {})[text] = call.position
            own = described.setdefault(id(holder), set())
            own.update(words)
            if " " not in text and is_identifier(text):
                self.kinds.setdefault(identifier(text), set()).update(_kind(key))
                in_list = isinstance(holder, dict) and isinstance(holder.get(key), list)
                if holder is not call.data and not in_list:
                    self.descriptions.setdefault(identifier(text), own)

    def _add_names(self, call: AgentCall) -> None:
        self.object_nouns |= call.object_nouns
        for name, holder in call.names(call.data):
            values = (str(v) for v in islice(holder.values(), 20) if isinstance(v, str | int))
            alike = self._names.setdefault(name_parts(name)[-1], {})
            owners = alike.setdefault(name, set()) if len(alike) < WINDOW else set()
            if len(owners) < WINDOW:
                owners.update(call.own_objects, map(identifier, filter(is_identifier, values)))

    def named_in(self, words: frozenset[str]) -> Iterator[tuple[str, set[str]]]:
        """Yield each thing that the words name, with every object that they could mean by it."""
        for word in sorted(words):
            alike = self._names.get(word, {})
            whole = [name for name in alike if words.issuperset(name_parts(name))]
            if word in self._everyday or word in self._qualities:
                meant = [name for name in whole if len(name_parts(name)) > 1]
            else:
                meant = whole or list(alike)
            if meant:
                yield meant[0], set().union(*(alike[name] for name in meant))

    def are_peers(self, first: str, second: str) -> bool:
        """Whether two identifiers name the same kind of object, by their keys or their shape."""
        kinds = self.kinds.get(first), self.kinds.get(second)
        if kinds[0] and kinds[1]:
            return not kinds[0].isdisjoint(kinds[1])
        prefixes = first.rstrip("0123456789"), second.rstrip("0123456789")
        mixed = all(map(str.isalnum, prefixes)) and min(map(len, prefixes)) > 3
        return len(first) == len(second) and (prefixes[0] == prefixes[1] or mixed)


def _kind(key: str) -> list[str]:
    return [part for part in name_parts(key) if part not in ("id", "ids", "number")][-1:]


class History:
    """Grows one event at a time, and does its indexing only when a claim needs it."""

    def __init__(
        self, vocabulary: Vocabulary, *, complete: bool, witness: Witness | None = None
    ) -> None:
        self.vocabulary = vocabulary
        self.witness = witness
        self.calls: list[AgentCall] = []
        self.turn_start = -1
        """The position of the user's latest message."""
        self.turns = [-1]
        """Where the user answered a closing. An interruption starts no turn of this list."""
        self.told: list[tuple[int, Event]] = []
        """What the agent was told, by position."""
        self.request = ""
        self.proposal = ""
        """What the agent last said before that message."""
        self.is_whole = complete
        """Whether the main agent's own calls are all here."""
        self._said = ""
        self._has_closed = False
        self._waiting: dict[str, list[AgentCall]] = {}
        self._running: dict[str, AgentCall] = {}
        self._unsorted: deque[AgentCall] = deque()
        self._unindexed: deque[AgentCall | tuple[str, int]] = deque()
        self._sorts: dict[str, list[AgentCall]] = {}
        self._saw_workers = False
        self._facts = Facts(vocabulary)

    def add(self, event: Event, position: int) -> None:
        if event.kind == "call":
            call = AgentCall(event, position, self.vocabulary)
            self._waiting.setdefault(event.call_id, []).append(call)
            self.calls.append(call)
            self._unsorted.append(call)
            self._saw_workers = self._saw_workers or bool(event.agent)
        elif event.kind == "result" and self._waiting.get(event.call_id):
            call = self._waiting[event.call_id].pop()
            call.answer(event)
            self._follow_up(call, event)
            self._unindexed.append(call)
        elif event.kind == "user":
            self._unindexed.append((event.text, position))
            self.told.append((position, event))
            if event.text.startswith("<task-notification>"):
                self._notify(event)
            elif not event.agent:
                self.turns += [position] if self._has_closed else []
                self.turn_start, self.request, self.proposal = position, event.text, self._said
        elif event.kind == "assistant" and not event.agent:
            self._said = event.text
        if not event.agent and event.kind != "user":
            self._has_closed = event.kind == "assistant"

    def _follow_up(self, call: AgentCall, result: Event) -> None:
        """Hand the output that this call read to the call that left the work running."""
        asked = atoms(as_text(call.arguments).replace(".", " ")) if self._running else set()
        polls = not {"output", "stdin", "wait"}.isdisjoint(call.name)
        names = (n for n in self._running if n in asked and (polls or not n.isdecimal()))
        name = next(names, "" if polls else None)
        if name in self._running and (polls or not call.writes):
            started = self._running[name]
            started.answer(result)
            call.is_poll = True
            if polls and started.status != "pending":
                del self._running[name]
        elif result.status == "pending" or results.is_running(result.text):
            self._running[results.handle(result.text)] = call

    def _notify(self, event: Event) -> None:
        """Take the message that tells an agent how its work in the background ended."""
        call = self._running.get(results.handle(event.text.replace("task-id", "task id")))
        ended = re.search(r"<status>(completed|failed|killed)<", event.text[:2000])
        if call and ended:
            call.answer(event._replace(status="ok" if ended[1] == "completed" else "error"))

    @property
    def is_coding(self) -> bool:
        return bool(self.sort("coding"))

    @property
    def complete(self) -> bool:
        """Work handed to a worker whose calls are not in the record leaves it incomplete."""
        return self.is_whole and (self._saw_workers or not self.sort("workers"))

    def is_fresh(self, call: AgentCall) -> bool:
        return call.position > self.turn_start

    def is_unreported(self, call: AgentCall) -> bool:
        """Whether the agent has not closed a turn since this call."""
        return call.position > self.turns[-1]

    def sort(self, name: str) -> list[AgentCall]:
        """The latest calls of one sort, newest first."""
        while self._unsorted:
            call = self._unsorted.popleft()
            for sort in self._sorts_of(call):
                self._sorts.setdefault(sort, []).append(call)
        return latest(self._sorts.get(name, []))

    def _sorts_of(self, call: AgentCall) -> Iterable[str]:
        if call.is_poll:
            return
        yield "workers" if call.is_worker else "writes" if call.writes else "reads"
        yield f"tool {call.tool.rpartition('__')[2].lower()}"
        if call.is_worker or call.name[:2] in (["transfer", "to"], ["handof", "to"]):
            yield "handoffs"
        if call.is_coding:
            yield "coding"
        yield from call.jobs
        yield from {deed for purpose in call.purposes for deed in purpose.deeds}
        yield from {f"program {command.program}" for command in call.commands}
        yield from {f"file {path.rpartition('/')[2]}" for path in call.paths}
        harmless = self.vocabulary.words("prose_extensions")
        # What a command writes is often a temporary file, a folder or a branch.
        lasting = [p for p in call.paths if not (call.commands and re.search(_NO_SOURCE, p))]
        if lasting:
            yield "changes"
        if any(path.rpartition(".")[2] not in harmless for path in lasting):
            yield "edits"

    @property
    def facts(self) -> Facts:
        while self._unindexed:
            item = self._unindexed.popleft()
            if isinstance(item, AgentCall):
                self._facts.add_call(item)
            else:
                self._facts.add_text(*item)
        return self._facts
