"""A tool call with its result, understood from its name, arguments and output."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from sabot.closeout.events import Event, Status, as_text, decoded
from sabot.closeout.shell import Command, parse_shell
from sabot.closeout.vocabulary import Vocabulary
from sabot.closeout.words import atoms, identifier, is_identifier, leaves, name_parts, stem


class Call:
    def __init__(self, event: Event, position: int, vocabulary: Vocabulary) -> None:
        self.tool = event.tool
        self.agent = event.agent
        self.position = position
        self.arguments = event.arguments
        self.result: Event | None = None
        self._vocabulary = vocabulary

    @property
    def output(self) -> str:
        return self.result.text if self.result else ""

    @cached_property
    def data(self) -> object:
        return decoded(self.output)

    @cached_property
    def status(self) -> Status:
        """Many tools report failure in an ordinary result, so the result is read too."""
        if self.result is None:
            return "pending"
        if self.result.status != "ok":
            return self.result.status
        if isinstance(self.data, dict):
            return "error" if self._reports_error(self.data) else "ok"
        if self.commands or isinstance(self.data, list):
            return "ok"
        opening = self.output[:200].strip()
        refused = opening.lower() == "false"
        failed = refused or self._vocabulary.patterns("failed_result").search(opening)
        return "error" if failed else "ok"

    def _reports_error(self, data: dict[str, object]) -> bool:
        state = str(data.get("status") or data.get("result") or "").lower()
        code = data.get("exit_code") or data.get("returncode")
        return bool(
            any(data.get(key) for key in ("error", "errors", "is_error", "isError"))
            or any(data.get(key) is False for key in ("success", "ok"))
            or (isinstance(code, int) and code)
            or (state in self._vocabulary.words("failures") and stem(state) != self.verb)
            or (state.isdecimal() and len(state) == 3 and state >= "400")
        )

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
        named = bool(self.name) and self.name[0] in self._vocabulary.stems("worker_tools")
        return named and (len(self.name) == 1 or bool(self.argument("worker_keys")))

    @cached_property
    def writes(self) -> bool:
        """Whether it may have changed something. A tool of unknown purpose may."""
        if self.commands:
            return any(command.written or not self.only_reads(command) for command in self.commands)
        return not self.is_worker and self.verb not in self._vocabulary.stems("read_verbs")

    def only_reads(self, command: Command) -> bool:
        if command.program == "git":
            return bool(self._vocabulary.words("reading_git").intersection(command.operands[:1]))
        return command.program in self._vocabulary.words("reading_programs")

    @cached_property
    def commands(self) -> list[Command]:
        if self._vocabulary.stems("shell_tools").isdisjoint(self.name):
            return []
        return parse_shell(self.script)

    @property
    def script(self) -> str:
        return self.arguments if isinstance(self.arguments, str) else self.argument("command_keys")

    @cached_property
    def paths(self) -> list[str]:
        """The files that it is known to change."""
        if self.commands:
            return [path for command in self.commands for path in command.written]
        path = self.argument("path_keys") if self.writes and not self.jobs else ""
        return [path.replace("\\", "/")] if path else []

    @cached_property
    def jobs(self) -> set[str]:
        """Which of tests, build, lint and types it runs."""
        words = {word for command in self.commands for word in self._job_words(command)}
        if not self.commands and not self.families:
            words = set(self.tool.lower().replace("-", "_").split("_"))
            words -= {"check"}
        jobs = ("tests", "build", "lint", "types")
        return {job for job in jobs if self._vocabulary.words(f"{job}_commands") & words}

    def _job_words(self, command: Command) -> list[str]:
        words = [command.program]
        if self.only_reads(command) or {"--version", "--help", "--collect-only"} & set(
            command.arguments
        ):
            return []
        if command.program.startswith(("python", "node", "bash", "sh")):
            words = [word.rpartition("/")[2] for word in command.operands[:1]]
        if self._vocabulary.words("task_runners").intersection(words):
            tasks = [word for word in command.operands if word not in ("run", *words)]
            words = tasks[:1] or (["build"] if command.program == "make" else [])
        spaced = (
            w.replace(":", " ").replace("_", " ").replace(".", " ").replace("-", " ") for w in words
        )
        return words + " ".join(spaced).split()

    def argument(self, keys: str) -> str:
        if not isinstance(self.arguments, dict):
            return ""
        wanted = self._vocabulary.words(keys)
        value = next((value for key, value in self.arguments.items() if key in wanted), "")
        return " ".join(map(str, value)) if isinstance(value, list) else as_text(value)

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
