"""How operators, sites and commands are spelt in every report."""

import re
import shlex
import sys
from pathlib import Path

from sabot.faults.catalogue import shipped_operators
from sabot.faults.decisions import DECISION
from sabot.trace import Fault, Site

# Control characters, the marks that reorder text, and what UTF-8 or XML cannot hold.
_ILLEGIBLE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_CHECK_WORDS = re.compile(
    r"(?i)(?<!p)review|critic|check(?!_?(?:out|point))|valid|verif|guard|judge|audit|approv"
)


def legible(text: str) -> str:
    """Keep a text's lines and spaces, and replace whatever could not be shown as it is."""
    return _ILLEGIBLE.sub("\ufffd", text.replace("\r\n", "\n"))


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def name_parts(name: str) -> list[str]:
    """Cut a name where a line may break, such as `Magentic`, `One`, `Orchestrator`."""
    return re.split(r"(?<=[/_.])|(?<=[a-z])(?=[A-Z])", name)


def operator_description(operator: str) -> str:
    shipped = shipped_operators().get(operator)
    return shipped.description if shipped else ""


def site_name(site: Site | None) -> str:
    """Such as `worker: tool load_source`, whichever occurrence it is."""
    return f"{site.agent}: {place_name(site)}" if site else ""


def place_name(site: Site) -> str:
    return site.kind if site.name == site.kind else f"{site.kind} {site.name}"


def planted_values(fault: Fault) -> str:
    return ", ".join(
        f"{anchor.planted} in place of {anchor.displaced}" if anchor.displaced else anchor.planted
        for anchor in fault.anchors
    )


def cell_command(verb: str, cell_id: str, folder: Path) -> str:
    return command_line("sabot", verb, cell_id, "--dir", folder_name(folder))


def command_line(*words: str) -> str:
    """Quote words for this system's shell. On Windows, cmd.exe knows only double quotes."""
    if sys.platform != "win32":
        return shlex.join(words)
    quoted = ('"{}"'.format(word.replace('"', '""')) for word in words)
    return " ".join(
        word if re.fullmatch(r"[\w./:=-]+", word) else safe
        for word, safe in zip(words, quoted, strict=True)
    )


def folder_name(folder: Path) -> str:
    """The path from the working directory if it lies within, since reports get passed around."""
    here = Path.cwd()
    return (folder.relative_to(here) if folder.is_relative_to(here) else folder).as_posix()


def describe_site(site: Site) -> str:
    if (site.kind, site.name) == ("check", DECISION):
        return f"pause at {site.agent}"
    return {
        "tool": f"tool {site.name}, called by {site.agent}",
        "context": f"{site.agent}'s reading of {site.name}",
        "handoff": f"handoff from {site.agent}",
        "route": f"route from {site.agent}",
        "state": "memory and checkpoints",
        "model": f"model of {site.agent}",
    }.get(site.kind, f"{site.kind} {site.agent}")


def sounds_like_a_check(step: str) -> bool:
    return _CHECK_WORDS.search(step) is not None
