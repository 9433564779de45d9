"""What a command is for, as far as its words say. What it printed is read in `outcomes`."""

from __future__ import annotations

import re
from itertools import pairwise
from typing import Literal, NamedTuple

from sabot.closeout.shell import Command
from sabot.closeout.vocabulary import JOBS, Vocabulary

_SKIPS_TESTS = r"(?:^| )(?:-DskipTests|-Dmaven.test.skip|--no-run|-x test)\b"
_PHASES = r"mvnw?:(?:package|verify|install|deploy)|gradlew?:(?:build|check)"
"""Maven's and Gradle's later phases build the code and test it."""
_INTERPRETERS = r"python[\d.]*|node|bash|sh|php|ruby|run"
_HOSTS = ("gh", "glab")


class Purpose(NamedTuple):
    effect: Literal["none", "known", "unknown"] = "known"
    """Whether it changes anything, and if so, whether its words say what."""
    jobs: frozenset[str] = frozenset()
    selection: frozenset[str] = frozenset()
    """The arguments that narrow its job. Empty when it covers the whole project."""
    deeds: frozenset[str] = frozenset()
    """Which of commit, push and pull_request it does."""
    is_task: bool = False
    """Whether a runner was given the job's name, so that it may do other jobs on the way."""


def read_purpose(command: Command, vocabulary: Vocabulary) -> Purpose:
    program, operands = command.program, command.operands
    if program == "git" or operands[:1] == ["git"]:
        return _git_purpose(command, vocabulary)
    if program in _HOSTS:
        opens = operands[1:2] == ["create"] and operands[0] in ("pr", "mr")
        opens = opens or bool(operands[1:] and operands[1].endswith("/pulls") and len(operands) > 3)
        return Purpose(deeds=frozenset(["pull_request"] if opens else []))
    is_own_script = program == "test" and not operands  # As in `bin/test`.
    if program in vocabulary.words("reading_programs") and not is_own_script:
        return Purpose("none")
    is_idle = not vocabulary.words("idle_options").isdisjoint(command.arguments)
    if is_idle or program in vocabulary.words("file_programs"):
        return Purpose("none" if is_idle else "known")
    if command.arguments[:1] == ("version",) and command.arguments[1:]:
        return Purpose("unknown")  # Setting a version may edit, commit, tag and run scripts.
    return _job_purpose(command, vocabulary)


def git_subcommand(command: Command) -> str:
    words = pairwise(("", *command.arguments))
    named = (w for before, w in words if before not in ("-C", "-c") and w[:1] != "-" and w != "git")
    return next(named, "")


def _git_purpose(command: Command, vocabulary: Vocabulary) -> Purpose:
    subcommand = git_subcommand(command)
    if subcommand in vocabulary.words("reading_git") or "--dry-run" in command.arguments:
        return Purpose("none")
    deletes = subcommand == "push" and not {"--delete", "-d"}.isdisjoint(command.arguments)
    return Purpose(deeds=frozenset() if deletes else frozenset({subcommand} & {"commit", "push"}))


def runs_script(command: Command) -> bool:
    """Whether it runs a file of the project's, which may hold any commands."""
    names = (command.program, *command.operands[:2])
    return any(re.search(r"\.(?:sh|bash|py|[mc]?js|ts|rb|pl|ps1)$", name) for name in names)


def _job_purpose(command: Command, vocabulary: Vocabulary) -> Purpose:
    """Find the first word that names a job, whichever programs stand before it."""
    program = command.program
    words = [program, *(word for word in command.operands if " " not in word)]
    words += ["test"] if program == "node" and "--test" in command.arguments else []
    if any(re.fullmatch(_PHASES, f"{program}:{word}") for word in words):
        jobs, words = frozenset(("build", "tests")), []
    elif program == "make" and not command.operands:
        return Purpose("unknown", frozenset(["build"]), is_task=True)
    else:
        at = _task_position(words, vocabulary)
        if at is None or _is_chore(words[: at + 2], vocabulary):
            shows = not vocabulary.words("reading_modes").isdisjoint(words[1:2])
            return Purpose("known" if shows or _is_chore(words[:3], vocabulary) else "unknown")
        words = words[at:]
        # One runner may be given several tasks: "make lint test".
        tasks = [words[0], *(word for word in words[1:] if at and word.isalpha())]
        jobs = frozenset().union(*(_named(task, vocabulary) for task in tasks))
    if re.search(_SKIPS_TESTS, " ".join(command.arguments)):
        jobs = jobs - {"tests"} | {"build"}
    is_umbrella = not vocabulary.words("umbrella_tasks").isdisjoint(words[:1])
    selection = _selection(command, words, vocabulary)
    is_task = words[:1] != [program]
    return Purpose("unknown" if is_umbrella else "known", jobs, selection, is_task=is_task)


def _task_position(words: list[str], vocabulary: Vocabulary) -> int | None:
    for at, (before, word) in enumerate(pairwise(["", *words[:7]])):
        is_data = ("/" in word or "." in word) and at and not re.fullmatch(_INTERPRETERS, before)
        if not is_data and _named(word.rpartition("/")[2], vocabulary):
            return at
    return None


def _is_chore(words: list[str], vocabulary: Vocabulary) -> bool:
    return words[:2] == ["npm", "ci"] or any(
        word.partition(":")[0] in vocabulary.words("chores") for word in words
    )


def _named(task: str, vocabulary: Vocabulary) -> frozenset[str]:
    parts = set(re.findall(r"[a-z]+\d*", re.sub(r"type.check", "typecheck", task)))
    # "test:ci" is about tests, and "lint:check" about lint.
    parts = parts - vocabulary.words("umbrella_tasks") or parts
    return frozenset(job for job in JOBS if vocabulary.words(f"{job}_commands") & parts)


def _selection(command: Command, words: list[str], vocabulary: Vocabulary) -> frozenset[str]:
    """What picks a part of the project: a filter, a path, or a task such as "test:unit"."""
    whole, filters = vocabulary.words("whole_project"), vocabulary.words("filter_options")
    found = set()
    for before, word in pairwise(("", *command.arguments)):
        is_module = before == "-m" and command.program.startswith("python")
        if word.partition("=")[0] in filters - {"-m"} or (before in filters and not is_module):
            found.add(word)
        elif word in words[1:] and not _named(word, vocabulary) - {"tests"}:
            is_value = before.startswith("-") and len(before) > 2 and "=" not in before
            is_value = (is_value and "/" not in word) or word.isdecimal() or "=" in word
            found.update([] if is_value or word.removeprefix("./").rstrip("/") in whole else [word])
    parts = set(re.findall(r"[a-z]+", "".join(words[:1])))
    found.update(words[:1] if parts & {"test", "tests"} and not parts <= whole else [])
    return frozenset(found - {"./"})


def tool_purpose(tool: str, vocabulary: Vocabulary, *, changes: bool) -> Purpose:
    """Read a tool such as `run_tests` or `git_commit`. `changes` says that its verb is a write."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", tool.rpartition("__")[2][:200]).lower()
    deeds = {
        "commit": r"(?:git_|create_)?commit(?:_changes)?|push_files|create_or_update_file",
        "push": r"(?:git_)?push(?:_files|_branch|_changes)?|create_or_update_file",
        "pull_request": r"\w*(?:create|open|make)_(?:pr|pull_request|merge_request)",
    }
    done = frozenset(deed for deed, pattern in deeds.items() if re.fullmatch(pattern, name))
    jobs = frozenset() if changes else _named(name.replace("check", ""), vocabulary)
    return Purpose(jobs=jobs, deeds=done)
