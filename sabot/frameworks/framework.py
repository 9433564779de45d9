"""All that Sabot knows of one agent framework."""

from collections.abc import Mapping, Sequence
from typing import Any

from sabot.frameworks.conversation import Target
from sabot.runtime.seams import Seams
from sabot.trace import ActMapping


class Framework:
    """The adapter for one framework, found by the entry point `sabot.frameworks`.

    Every member but `name` and `packages` is optional, and an adapter need not be a subclass. Its
    module is loaded in every process, so it should import the framework only inside its methods.
    Those are called only once one of `packages` has been imported.
    """

    name: str
    packages: Sequence[str]
    """The modules whose import shows that a pipeline uses the framework."""
    environment: Mapping[str, str] = {}
    """Variables that are set during a test, to turn telemetry off."""
    storage_variables: Sequence[str] = ()
    """Variables that say where the framework keeps files. Each worker gets a temporary folder."""
    mapping: ActMapping = ActMapping()
    """Which of the signals that the adapter reports are a check's acts."""
    check_signals: Sequence[str] = ()
    """Patterns for other signals, such as a pass, that show their agent to be a check."""
    priority: int = 0
    """Of several frameworks in one pipeline, the highest is asked first and names the results."""

    def attach(self, seams: Seams) -> None:
        """Arrange for `install`. Override it if several packages each need their own patches."""
        seams.when_imported(self.packages, self.install)

    def install(self, seams: Seams) -> None:
        """Intercept the framework's tools and steps, and report its checks as signals."""

    def target(self, obj: Any) -> Target | None:
        """Return the way to run `obj`, if it is one of the framework's pipelines."""
        return None

    def answer(self, result: Any) -> Any:
        """Return what `result` says to the user, if it is one of the framework's own types.

        Give a transcript as a list of `{"role", "content"}`, and Sabot finds the reply in it.
        """
        return None

    def tool_name(self, obj: Any) -> str | None:
        """Name `obj` if it is one of the framework's tools, whose calls `install` intercepts."""
        return None
