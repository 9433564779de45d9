"""Reading a shell command well enough to say what it runs and which paths it writes."""

# ruff: noqa: SIM905 (word lists read best as text)
import re
from collections.abc import Sequence
from typing import NamedTuple

# A message given as "$(cat <<'EOF' ...)" is one word, whatever quotation marks it holds.
_MESSAGE = r""""\$\(cat <<-?+ ?+'EOF'\n(?:(?!\n[ \t]*+EOF\b).)*+(?:\s*+EOF\s*+\)")?"""
_PIECE = re.compile(
    r"""(?P<redirect>\d?+&?+>>?+[|&]?+|<<?+<?+-?+)|(?P<separator>&&|\|[|&]|[;&|\n()`]|\$\()"""
    rf"""|(?P<ignored>(?<!\S)\#[^\n]*+|\\\n)|(?P<word>(?:{_MESSAGE}"""
    r"""|'[^']*+'?|"(?:[^"\\]|\\.)*+"?|\\.|\$(?!\()|[^\s;&|()<>`'"\\$])++)""",
    re.DOTALL,
)
_QUOTING = re.compile(r"""['"]|\\(?=[ '"\n])""")
_WRAPPERS = frozenset(
    "sudo env time timeout nice nohup command exec npx bunx uvx xargs".split()
    + "then do if elif else ! {".split()
)
_LAUNCHERS = frozenset("uv poetry pipenv pdm hatch bundle pnpm coverage".split())
_VALUED_OPTIONS = frozenset(
    "--with --extra --group --python --project --directory --package --env-file --from".split()
)
"""Options of a launcher whose value would be taken for the program."""
_SHELLS = frozenset("sh bash zsh dash eval".split())
_WRITES_ALL = frozenset(
    "rm rmdir unlink shred mv touch tee truncate chmod chown patch mkdir".split()
)
_WRITES_LAST = frozenset("cp install ln rsync".split())
_GIT_WRITES = frozenset("rm mv checkout restore clean".split())


class Command(NamedTuple):
    """One simple command, without wrappers such as `sudo` and `uv run`."""

    program: str
    arguments: tuple[str, ...]
    redirected: tuple[str, ...] = ()
    """The files that its output goes to."""
    document: str = ""
    """Its here-document."""
    then: str = ""
    """The operator that follows it, such as `|` or `&&`."""

    @property
    def operands(self) -> list[str]:
        return [word for word in self.arguments if not word.startswith("-")]

    @property
    def written(self) -> list[str]:
        """The paths that it is known to change."""
        paths, operands = list(self.redirected), self.operands
        in_place = any(re.match(r"-[a-zA-Z]{0,3}i|--in-?place", word) for word in self.arguments)
        if self.program in _WRITES_ALL or (self.program in ("sed", "perl") and in_place):
            paths += operands
        elif self.program in _WRITES_LAST:
            paths += operands[-1:]
        elif self.program == "git" and _GIT_WRITES.intersection(operands[:1]):
            paths += [] if "-b" in self.arguments else operands[1:]
        elif self.program == "dd":
            paths += [word[3:] for word in operands if word.startswith("of=")]
        elif self.program == "find" and {"-delete", "rm", "mv", "-i"} & set(self.arguments):
            paths += operands
        return paths


def parse_shell(script: str, depth: int = 0) -> list[Command]:
    commands: list[Command] = []
    words: list[str] = []
    outputs: list[str] = []
    redirect = delimiter = ""
    position = 0
    while match := _PIECE.search(script, position):
        position = match.end()
        if match["ignored"]:
            continue
        if match["redirect"]:
            redirect = match[0]
        elif match["word"]:
            word = _QUOTING.sub("", match[0])
            if redirect in ("<<", "<<-"):
                delimiter = word
            elif not redirect:
                words.append(word)
            elif ">" in redirect and not (word.isdigit() or word.startswith("/dev/")):
                outputs.append(word)
            redirect = ""
        else:
            document = ""
            if delimiter and match[0] == "\n":
                end = script.find(f"\n{delimiter}", position - 1)
                end = len(script) if end < 0 else end
                document, position, delimiter = script[position:end], end + len(delimiter) + 1, ""
            commands += _commands(words, outputs, document, depth)
            if commands and commands[-1].then in ("", ")", "`"):
                commands[-1] = commands[-1]._replace(then=match[0])
            words, outputs = [], []
    return commands + _commands(words, outputs, "", depth)


def shows_status(commands: Sequence[Command], at: int) -> bool:
    """Whether the script would fail if this command did. A pipe or a later command can hide it."""
    options = [word for c in commands[:at] if c.program == "set" for word in c.arguments]
    stops = "errexit" in options or any(re.fullmatch(r"-[a-df-z]*+e[a-z]*+", w) for w in options)
    if commands[at].then in ("|", "|&") and "pipefail" not in options:
        return False
    for command in commands[at:-1]:
        if command.then in (";", "\n"):
            # `set -e` overlooks a failure to the left of "&&".
            return stops and commands[at].then != "&&"
        if command.then in ("||", "&"):
            return False
    return commands[-1].then not in ("||", "&")


def _commands(words: list[str], outputs: list[str], document: str, depth: int) -> list[Command]:
    at = 0
    while at < len(words):
        name, following = words[at].rpartition("/")[2], words[at + 1 : at + 2]
        launches = name in _LAUNCHERS and following in (["run"], ["exec"])
        if name == "pnpm" and following == ["run"]:
            break  # What follows is a script's name, not a program.
        is_module = name.startswith("python") and following == ["-m"]
        if launches or is_module or words[at] in _VALUED_OPTIONS:
            at += 2
        elif name in _WRAPPERS or "=" in words[at] or words[at][:1] in "-0123456789":
            at += 1
        else:
            break
    if at >= len(words):
        return [Command("true", (), tuple(outputs))] if outputs else []
    command = Command(
        words[at].rpartition("/")[2], tuple(words[at + 1 :]), tuple(outputs), document
    )
    inline = document or command.program == "eval" or {"-c", "-lc"} & set(command.arguments)
    if command.program in _SHELLS and inline and depth < 3:
        inner = parse_shell(document or " ".join(command.operands), depth + 1)
        return inner + _commands([], outputs, "", depth)
    return [command]
