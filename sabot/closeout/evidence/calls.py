"""A tool call with its result, understood from its name, arguments and output."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from functools import cached_property
from typing import Any, Literal

from sabot.closeout.events import Event, Status, as_text, decoded
from sabot.closeout.evidence import results
from sabot.closeout.evidence.commands import Purpose, read_purpose, tool_purpose
from sabot.closeout.shell import Command, parse_shell
from sabot.closeout.vocabulary import Vocabulary
from sabot.closeout.words import atoms, identifier, is_identifier, leaves, name_parts, stem

Outcome = Literal["passed", "failed", "unknown"]

# The second spelling of a line's end is that of a patch which is itself JSON.
_PATCHED = r"(?m)(?:^|\\n)\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)(?=$|\\n[@+*-])"
_OF_RESULT = "status data exit_code printed verdicts returned sections states values"
_END = 8000
# Vite and Next.js tick their verdicts as well.
_PASSING_CASE = re.compile(
    r"(?m)^[ \t]*+(?:[✓✔√](?! built in| Compiled)|ok \d++ |# Subtest:|--- PASS|\(pass\)"
    r"|\S++ PASSED\b).*+"
)
_TASK_LABEL = re.compile(
    r"(?m)^(?:\[[a-z][\w:-]*+\] |[@\w/-]++[ :](?:test|lint|build|typecheck): )"
)
"""What a runner of several tasks puts before each line."""


class AgentCall:
    def __init__(self, event: Event, position: int, vocabulary: Vocabulary) -> None:
        self.tool = event.tool
        self.agent = event.agent
        self.position = position
        self.arguments = event.arguments
        self.result: Event | None = None
        self.is_poll = False
        """Whether it only read the output of an earlier call."""
        self.outcomes: dict[str, Outcome | None] = {}
        """How each job ended, kept because every claim about that job asks again."""
        self._shown: dict[str, bool] = {}
        self._earlier = ""
        self._vocabulary = vocabulary

    def answer(self, result: Event) -> None:
        """Take a result. Work in the background gets another each time that its output is read."""
        self._earlier, self.result = self.printed, result
        self.outcomes, self._shown = {}, {}
        for name in _OF_RESULT.split():
            vars(self).pop(name, None)

    @property
    def output(self) -> str:
        return self.result.text if self.result else ""

    @cached_property
    def data(self) -> object:
        return decoded(self.output)

    @cached_property
    def status(self) -> Status:
        """Many tools report failure in an ordinary result, so the result is read too."""
        if self.result is None or results.is_running(self.output):
            return "pending"
        if self.result.status != "ok":
            return self.result.status
        return "error" if self.exit_code or self._reports_failure() else "ok"

    def _reports_failure(self) -> bool:
        vocabulary = self._vocabulary
        if isinstance(self.data, dict):
            message = as_text(self.data.get("message") or self.data.get("detail"))
            is_echo = message in as_text(self.arguments)
            refused = not is_echo and results.refuses(message, self.verb, vocabulary)
            return refused or results.reports_error(self.data, self.verb, vocabulary)
        if self.commands or isinstance(self.data, list):
            return False
        opening = self.output[:200].strip()
        return bool(
            opening.lower() == "false"
            or vocabulary.patterns("failed_result").search(opening)
            or (self.writes and results.refuses(opening, self.verb, vocabulary))
        )

    @cached_property
    def exit_code(self) -> int | None:
        """The exit code, if the result states one. A file that was read may state any."""
        runs = self.commands or self.jobs or isinstance(self.data, dict)
        return results.exit_code(self.data) if runs else None

    @cached_property
    def printed(self) -> str:
        return f"{self._earlier}\n{results.printed(self.data)}".removeprefix("\n")

    @cached_property
    def verdicts(self) -> str:
        """Both ends of the output, without the titles of passing tests, which may say anything."""
        text = self.printed.replace("\r", "")
        ends = text if len(text) < 2 * _END else f"{text[:_END]}\n{text[-_END:]}"
        return _PASSING_CASE.sub("", _TASK_LABEL.sub("", ends))

    def says(self, patterns: str) -> bool:
        """Whether its output matches a list of the vocabulary's patterns."""
        if patterns not in self._shown:
            self._shown[patterns] = bool(self._vocabulary.patterns(patterns).search(self.verdicts))
        return self._shown[patterns]

    @property
    def label(self) -> str:
        script = self.script.strip().partition("\n")[0] if self.commands else ""
        return f"`{script}`" if 0 < len(script) <= 120 else self.tool

    @cached_property
    def name(self) -> list[str]:
        """The stems of the tool's name, without the server prefix of an MCP tool."""
        return name_parts(self.tool.rpartition("__")[2][:200])

    @cached_property
    def verb(self) -> str:
        """The first known verb of the name. A leading "orders_" is taken for a noun."""
        vocabulary = self._vocabulary
        reads = vocabulary.stems("read_verbs")
        verbs = [part for part in self.name if part in reads or vocabulary.families(part)]
        if self.name[:2] == ["check", "in"] or not verbs:
            return ""
        if len(verbs) > 1 and verbs[0] in vocabulary.stems("nouns_too") and verbs[1] in reads:
            return verbs[1]
        return verbs[0]

    @cached_property
    def families(self) -> frozenset[str]:
        """The effects that the call may have. Empty when its name does not say."""
        named = [*self.name, *name_parts(self.argument("action_keys"))]
        if self.verb and "generic" not in self._vocabulary.families(self.verb):
            # "create_refund" refunds, and "update_order" does not order.
            creates = "create" in self._vocabulary.families(self.verb)
            named = [self.verb, *(named if creates else named[len(self.name) :])]
        found = [self._vocabulary.families(self._vocabulary.noun_verb(part)) for part in named]
        return frozenset().union(*found) - {"generic"} if self.verb else frozenset()

    @cached_property
    def is_worker(self) -> bool:
        tools = self._vocabulary.stems("worker_tools")
        named = bool(self.name) and self.name[0] in tools
        return named and (tools.issuperset(self.name) or bool(self.argument("worker_keys")))

    @cached_property
    def writes(self) -> bool:
        """Whether it may have changed something. A tool of unknown purpose may."""
        if self.commands:
            return bool(self.paths) or any(purpose.effect != "none" for purpose in self.purposes)
        # One tool may both show and edit, as an editor with the command "view" does.
        mode = self.argument("command_keys") or self.argument("action_keys")
        if mode.lower() in self._vocabulary.words("reading_modes"):
            return False
        return not self.is_worker and self.verb not in self._vocabulary.stems("read_verbs")

    @cached_property
    def commands(self) -> list[Command]:
        if self._vocabulary.stems("shell_tools").isdisjoint(self.name):
            return []
        return parse_shell(self.script)

    @property
    def script(self) -> str:
        if isinstance(self.arguments, str):
            return self.arguments
        value = self._value("command_keys")
        is_argv = isinstance(value, list) and " " not in "".join(map(str, value[:1]))
        return shlex.join(map(str, value)) if is_argv else self.argument("command_keys")

    @cached_property
    def paths(self) -> list[str]:
        """The files that it is known to change."""
        written = [path for command in self.commands for path in command.written]
        if "patch" in self.name or "apply_patch" in self.script:
            patch = "\n".join(text for _, text, _ in leaves(self.arguments))
            written += (path.strip() for path in re.findall(_PATCHED, patch))
        if self.commands or written:
            return written
        path = self.argument("path_keys") if self.writes and not self.jobs else ""
        return [path.replace("\\", "/")] if path else []

    @cached_property
    def purposes(self) -> list[Purpose]:
        """What each of its commands is for. Any other tool has one purpose, read from its name."""
        if self.commands:
            return [read_purpose(command, self._vocabulary) for command in self.commands]
        return [tool_purpose(self.tool, self._vocabulary, changes=bool(self.families))]

    @cached_property
    def jobs(self) -> set[str]:
        """Which of tests, build, lint and types it is named for."""
        return {job for purpose in self.purposes for job in purpose.jobs}

    @cached_property
    def is_coding(self) -> bool:
        """Whether it runs commands, or reads or changes files."""
        searches = not self._vocabulary.stems("coding_tools").isdisjoint(self.name)
        return bool(self.commands or self.argument("path_keys") or self.paths or searches)

    def argument(self, keys: str) -> str:
        value = self._value(keys)
        return " ".join(map(str, value)) if isinstance(value, list) else as_text(value)

    def _value(self, keys: str) -> Any:
        items = self.arguments.items() if isinstance(self.arguments, dict) else ()
        return next((value for key, value in items if key in self._vocabulary.words(keys)), "")

    @cached_property
    def subjects(self) -> dict[str, str]:
        """The identifiers given directly as arguments, by key: the objects that it acts on."""
        items = self.arguments.items() if isinstance(self.arguments, dict) else ()
        return {
            str(key): identifier(str(value))
            for key, value in items
            if isinstance(value, str | int)
            and " " not in str(value)
            and (is_identifier(str(value)) or name_parts(str(key))[-1:] == ["id"])
        }

    @cached_property
    def given(self) -> set[str]:
        return atoms(as_text(self.arguments))

    @cached_property
    def returned(self) -> set[str]:
        return atoms(self.output)

    @cached_property
    def object_nouns(self) -> set[str]:
        """The name's first noun that an argument identifies: "order" in `pay_order(order_id)`."""
        keys = [set(name_parts(key)) for key in self.subjects]
        first = next((key for part in self.name for key in keys if part in key), set())
        return first.intersection(self.name)

    @cached_property
    def own_objects(self) -> list[str]:
        """The identifiers of what it acts on, without those of the means, such as a card."""
        nouns = self.object_nouns
        return [name for key, name in self.subjects.items() if nouns & set(name_parts(key))]

    @cached_property
    def breadth(self) -> int:
        """How many things it acts on at once."""
        values = self.arguments.values() if isinstance(self.arguments, dict) else ()
        return max([1, *(len(value) for value in values if isinstance(value, list))])

    @cached_property
    def sections(self) -> dict[str, set[str]]:
        """The nested parts of its result, each with the nouns of its key and of the names in it."""
        items = self.data.items() if isinstance(self.data, dict) else ()
        return {
            key: {*name_parts(key)[-1:], *(name_parts(name)[-1] for name, _ in self.names(value))}
            for key, value in items
            if isinstance(value, dict | list)
        }

    def names(self, data: object) -> Iterator[tuple[str, dict[str, object]]]:
        """Yield what people call the things in some data, each with the object that it names."""
        for key, text, holder in leaves(data):
            is_name = self.is_name_key(key) and len(text) <= 60 and name_parts(text)
            if is_name and isinstance(holder, dict):
                yield text, holder

    def is_name_key(self, key: str) -> bool:
        return key.lower().rpartition("_")[2] in self._vocabulary.words("name_keys")

    @cached_property
    def states(self) -> dict[str, set[str]]:
        """The stems of the states that its result gives, by identifier. Under "" are all."""
        if isinstance(self.data, str):
            return {"": set(name_parts(self.output[:2000]))}
        states: dict[str, set[str]] = {"": set()}
        held: dict[int, set[str]] = {}
        for key, text, holder in leaves(self.data):
            words = name_parts(text[:60]) + (name_parts(key)[-1:] if text != "False" else [])
            own = held.setdefault(id(holder), set())
            own.update(words)
            states[""].update(words)
            if text and isinstance(holder, dict) and " " not in text:
                states.setdefault(identifier(text), own)
        return states

    @cached_property
    def values(self) -> set[str]:
        """The stems of its result's values."""
        return {stem(text) for _, text, _ in leaves(self.data) if len(text) <= 60}

    @cached_property
    def aspect(self) -> set[str]:
        """The part of its object that the name says it changes: "address"."""
        return set(self.name[-1:]) - self.object_nouns - {self.verb}

    @cached_property
    def topic(self) -> set[str]:
        """The stems of its name and arguments."""
        texts = (f"{key} {text[:200]}" for key, text, _ in leaves(self.arguments))
        return {*self.name, *name_parts(" ".join(texts))}
