"""The commands that the page offers beside the weaknesses."""

from pathlib import Path

from sabot.report.findings import Findings
from sabot.report.words import command_line, folder_name


def fix_command(findings: Findings) -> str:
    """The command that searches for fixes. A folder does not keep the flags that made it."""
    audit, words = findings.audit, ["sabot", "fix"]
    if path := (audit.config_file or {}).get("path"):
        words += ["--config", folder_name(Path(path))]
    elif target := audit.config.get("target"):
        words.append(target)
    folder = findings.folder.resolve()
    if folder.parent.name != ".sabot":
        words += ["--out", folder_name(folder)]
    return command_line(*words)


def retest_command(config: str) -> str:
    return command_line("sabot", "test", "--config", folder_name(Path(config)))
