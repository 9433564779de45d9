"""Which jobs a command runs (tests, build, lint, types), and on which part of the project."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from sabot.closeout.shell import Command
from sabot.closeout.vocabulary import JOBS, Vocabulary

_INTERPRETERS = r"python[\d.]*+|node|bash|sh|php|ruby"
_MAVEN = ("mvn", "mvnw")
_GRADLE = ("gradle", "gradlew")
_SKIPS_TESTS = ("-DskipTests", "-DskipTests=true", "-Dmaven.test.skip", "-Dmaven.test.skip=true")


class Invocation(NamedTuple):
    jobs: frozenset[str] = frozenset()
    selection: frozenset[str] = frozenset()
    """The arguments that narrow it. Empty when it covers the whole project."""
    compiles: bool = False
    """Whether it builds the code on the way to running tests."""


def jobs_named(words: set[str], vocabulary: Vocabulary) -> frozenset[str]:
    return frozenset(job for job in JOBS if vocabulary.words(f"{job}_commands") & words)


def read_invocation(command: Command, vocabulary: Vocabulary) -> Invocation:
    command = _interpreted(_in_container(command, vocabulary))
    program, plain = command.program, vocabulary.words("plain_flags")
    arguments = tuple(word for word in command.arguments if f"{program}:{word}" not in plain)
    operands = _operands(arguments, vocabulary)
    is_idle = not vocabulary.words("idle_options").isdisjoint(arguments)
    if is_idle or f"{program}:{''.join(operands[:1])}" in vocabulary.words("other_subcommands"):
        return Invocation()
    tasks = [program]
    if program in vocabulary.words("task_runners"):
        tasks, operands = _tasks(program, operands, vocabulary)
    selection = _filters(Command(program, arguments), vocabulary)
    selection.update(task for task in tasks if _is_part(task, vocabulary))
    words = {*tasks, *re.findall(r"[a-z]+", " ".join(tasks))}
    jobs = jobs_named(words, vocabulary) | _lifecycle(program, tasks)
    compiles = "tests" in jobs and program in vocabulary.words("compiling_runners")
    if _skips_tests(command):
        jobs, compiles = jobs - {"tests"} | ({"build"} if compiles else set()), False
    whole = vocabulary.words("whole_project")
    selection.update(word for word in operands if word.removeprefix("./").rstrip("/") not in whole)
    return Invocation(jobs, frozenset(selection - {"./"}), compiles)


def _interpreted(command: Command) -> Command:
    """The script or module that an interpreter runs, as a command of its own."""
    arguments = command.arguments
    if not re.fullmatch(_INTERPRETERS, command.program) or not arguments:
        return command
    if command.program == "node" and "--test" in arguments:
        return Command("test", tuple(word for word in arguments if word != "--test"))
    if command.program.startswith("python") and "-m" in arguments[:3]:
        arguments = arguments[arguments.index("-m") :]
    at = next((at for at, word in enumerate(arguments) if not word.startswith("-")), None)
    return command if at is None else Command(arguments[at].rpartition("/")[2], arguments[at + 1 :])


def _is_part(task: str, vocabulary: Vocabulary) -> bool:
    """Whether a task or script names a share of the tests: "test:unit", "test_parser.py"."""
    words = set(re.findall(r"[a-z]+", task))
    whole = vocabulary.words("whole_project") | vocabulary.words("whole_tasks")
    return not words.isdisjoint(("test", "tests")) and not words <= whole


def _in_container(command: Command, vocabulary: Vocabulary) -> Command:
    """The command that `docker compose exec web ...` runs, if it is a known one."""
    starts = not {"exec", "run"}.isdisjoint(command.operands[:3])
    if starts and command.program in ("docker", "docker-compose", "podman", "kubectl"):
        for at, word in enumerate(command.arguments):
            name = word.rpartition("/")[2]
            # A service may well be called "test".
            is_tool = name not in vocabulary.words("whole_project") and jobs_named(
                {name}, vocabulary
            )
            if is_tool or name in vocabulary.words("task_runners"):
                return Command(name, command.arguments[at + 1 :])
    return command


def _operands(arguments: Sequence[str], vocabulary: Vocabulary) -> list[str]:
    """The arguments that are neither options nor their values."""
    valued = vocabulary.words("valued_options") | vocabulary.words("filter_options")
    return [
        word
        for before, word in pairwise(("", *arguments))
        if before not in valued and word.strip() and word[0] not in "-+"
        if "=" not in word and not word.isdecimal()
    ]


def _filters(command: Command, vocabulary: Vocabulary) -> set[str]:
    """The options that pick some of the tests, each with its value."""
    found = set()
    for word, following in pairwise((*command.arguments, "")):
        # Cargo's -p picks a package, and pytest's a plugin.
        if word in vocabulary.words("filter_options") or (word, command.program) == ("-p", "cargo"):
            found.add(f"{word} {following}")
        elif word.partition("=")[0] in vocabulary.words("filter_options"):
            found.add(word)
    return found | (vocabulary.words("filter_flags") & set(command.arguments))


def _tasks(
    program: str, operands: list[str], vocabulary: Vocabulary
) -> tuple[list[str], list[str]]:
    """Split a runner's operands into its tasks and their arguments."""
    if program in vocabulary.words("goal_runners"):
        return operands or (["build"] if program in ("make", "xcodebuild") else []), []
    words = operands[2:] if operands[:1] == ["workspace"] else operands
    words = [word for word in words if word not in ("run", "run-script", "exec", "compose")]
    return ["test"] if words[:1] == ["t"] else words[:1], words[1:]


def _lifecycle(program: str, tasks: list[str]) -> set[str]:
    """Maven's and Gradle's later phases include the earlier ones."""
    phases = {task.rpartition(":")[2] if program in _GRADLE else task for task in tasks}
    if program in _MAVEN and phases & {"package", "verify", "install", "deploy"}:
        return {"build", "tests"}
    if program in _GRADLE and phases & {"build", "check"}:
        return {"build", "tests"}
    return {"build"} if any(phase.startswith("assemble") for phase in phases) else set()


def _skips_tests(command: Command) -> bool:
    excluded = command.program in _GRADLE and ("-x", "test") in pairwise(command.arguments)
    return excluded or not {"--no-run", *_SKIPS_TESTS}.isdisjoint(command.arguments)
