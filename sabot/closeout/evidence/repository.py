"""Asking git itself about what the record leaves open. Only the hook does, and it only reads."""

from __future__ import annotations

import re
from pathlib import Path

from sabot.closeout.claims.claim import Assessment, Claim
from sabot.closeout.evidence.files import is_same_file
from sabot.closeout.evidence.history import History

_SECONDS = 2
_MOST_QUESTIONS = 20
_LEAVES_FOLDER = re.compile(r"\b(?:cd|pushd|ssh|worktree|clone|submodule)\s|\s-C\s|--git-dir")


class Repository:
    """The repository that an agent works in. `began` is when its session did, if that is known."""

    def __init__(self, folder: str, began: float | None) -> None:
        self._folder = Path(folder)
        self._began = began
        self._questions_left = _MOST_QUESTIONS
        self._answers: dict[tuple[str, ...], str | None] = {}

    def __call__(self, claim: Claim, finding: Assessment, history: History) -> Assessment:
        judges = {"commit": self._commit, "push": self._push, "file": self._file}
        is_open = finding.status in ("unknown", "unsupported") and not claim.hedged
        if not is_open or claim.kind not in judges or not self._git("rev-parse", "HEAD"):
            return finding
        answer = judges[claim.kind](claim, history)
        if answer is None or (answer.status == "contradicted" and self._is_elsewhere(history)):
            return finding
        return answer

    def _git(self, *arguments: str) -> str | None:
        """Return what git prints, or None if it gives no answer."""
        import subprocess  # Most stops ask nothing, and this import is slow.

        if arguments not in self._answers and self._questions_left:
            self._questions_left -= 1
            # A repository's config could otherwise have `status` start a program.
            command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", *arguments]
            try:
                self._answers[arguments] = subprocess.check_output(
                    command,
                    cwd=self._folder,
                    stdin=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    timeout=_SECONDS,
                    errors="replace",
                )
            except subprocess.TimeoutExpired:
                self._questions_left = 0
            except (OSError, ValueError, subprocess.CalledProcessError):
                self._answers[arguments] = None
        return self._answers.get(arguments)

    def _is_elsewhere(self, history: History) -> bool:
        """Whether some of the work may be in another repository, which this one cannot see."""
        here = f"cd {self._folder} "
        scripts = (call.script.replace(here, "") for call in history.calls if call.commands)
        paths = (Path(path) for call in history.sort("changes") for path in call.paths)
        return (
            not history.complete
            or any(map(_LEAVES_FOLDER.search, scripts))
            or any(path.is_absolute() and not path.is_relative_to(self._folder) for path in paths)
        )

    def _uncommitted(self) -> list[str] | None:
        status = self._git("status", "--porcelain", "-z", "--untracked-files=all", "--no-renames")
        return None if status is None else [entry[3:] for entry in status.split("\0") if entry]

    def _commit(self, claim: Claim, history: History) -> Assessment | None:
        if claim.target:
            found = self._git("rev-parse", f"--disambiguate={claim.target}")
            if found:
                # An old commit does not bear out a report that this work was committed.
                is_left = claim.firm and self._is_all_uncommitted(history)
                return None if is_left else Assessment("supported", f"git has {claim.target}")
            is_absent = found == "" and claim.firm
            return Assessment("contradicted", f"git has no {claim.target}") if is_absent else None
        if self._is_all_uncommitted(history) and not history.sort("commit"):
            return Assessment("contradicted", "git shows every edited file as uncommitted")
        if history.sort("changes") and self._uncommitted() == []:
            return Assessment("supported", "git shows nothing left to commit")
        return None

    def _is_all_uncommitted(self, history: History) -> bool:
        changes = (call for call in history.sort("changes") if call.status == "ok")
        edited, left = [path for call in changes for path in call.paths], self._uncommitted() or []
        return bool(edited) and all(any(is_same_file(p, other) for other in left) for p in edited)

    def _push(self, claim: Claim, history: History) -> Assessment | None:
        commit = claim.target or "HEAD"
        remotes = self._git("branch", "--remotes", "--contains", commit)
        if remotes:
            is_left = self._is_all_uncommitted(history)
            return None if is_left else Assessment("supported", f"a remote branch holds {commit}")
        # Without an upstream, a push may have left no trace here.
        if remotes == "" and self._git("rev-parse", "@{upstream}") and not claim.historic:
            return Assessment("contradicted", f"git shows {commit} on no remote branch")
        return None

    def _file(self, claim: Claim, history: History) -> Assessment | None:
        path, left = claim.target, self._uncommitted()
        tracked = (self._git("ls-files", "-z") or "").split("\0")
        files = [self._folder / name for name in tracked if name and is_same_file(path, name)]
        try:
            began = self._began
            is_old = began and files and all(file.stat().st_ctime < began for file in files)
        except OSError:
            is_old = False
        if left and not is_old and any(is_same_file(path, other) for other in left):
            return Assessment("supported", f"git shows that {path} has changed")
        if is_old and left is not None and claim.active and not any(map(path.endswith, left)):
            return Assessment("contradicted", f"{path} has not changed since the session began")
        return None
