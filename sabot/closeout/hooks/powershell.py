"""Rewriting a PowerShell script as POSIX commands that change the same paths."""

import re

_CMDLETS = {
    "rm": "remove-item ri del erase rd",
    "mv": "move-item mi move rename-item rni ren",
    "cp": "copy-item cpi copy",
    "cd": "set-location sl chdir push-location",
    "tee": "set-content sc add-content ac clear-content clc out-file tee-object new-item ni "
    "set-item set-itemproperty set-acl export-csv export-clixml invoke-webrequest iwr",
}
_PROGRAMS = {name: program for program, names in _CMDLETS.items() for name in names.split()}
_STRING = r"""(?:'[^']*+'|"[^"]*+")"""
_STATEMENT = re.compile(rf"(?:{_STRING}|\$\{{[^}}]*+\}}|[^;|&\n{{}}])++")
_WORD = re.compile(rf"""(?:{_STRING}|[^\s,()'"])++""")
_DOTNET_WRITE = re.compile(r"(?i)\[[\w.]++\]::(?:write|append|delete|move|copy|replace|create)\w*+")


def as_posix_script(script: str) -> str:
    script = re.sub(r"`\r?\n", " ", script).replace("\\", "/")
    script = re.sub(r"(?i)(\$\{?)env:", r"\1", script)
    script = re.sub(r"\$(\w++) *+= *+", r"\1=", script)
    script = re.sub(rf"(?i)\bjoin-path +([^\s()]++) +({_STRING}|[^\s();]++)", r"\1/\2", script)
    commands: list[list[str]] = []
    for statement in _STATEMENT.finditer(_DOTNET_WRITE.sub("rm ", script)):
        name, *words = _WORD.findall(statement[0]) or [""]
        name = name.lower().removesuffix(".exe")
        words = _operands(words)
        program = _PROGRAMS.get(name, name)
        is_piped = script[statement.start() - 1 : statement.start()] == "|"
        if is_piped and commands and program in ("rm", "mv"):
            words = commands[-1][1:] + words  # As in `Get-Item PATH | Remove-Item`.
        commands.append([program, *words])
    return "\n".join(map(" ".join, commands))


def _operands(words: list[str]) -> list[str]:
    """Leave out the text that is written, and put a named destination last, as `cp` has it."""
    words = [part for word in words for part in re.sub(r"^(-\w++):", "\\1\0", word).split("\0")]
    kept, destination = [], []
    for option, word in zip(["", *words], words, strict=False):
        if option.lower().startswith("-dest"):
            destination.append(word)
        elif option.lower() not in ("-value", "-inputobject", "-encoding", "-erroraction"):
            kept.append(word)
    return kept + destination
