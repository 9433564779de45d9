"""What a first baseline learns about a pipeline besides its events. It travels as a signal."""

from dataclasses import dataclass, field
from typing import Any

from sabot.trace import RunRecord

SURVEY = "survey"


@dataclass(kw_only=True)
class Survey:
    frameworks: list[str] = field(default_factory=list)
    foreign: list[str] = field(default_factory=list)
    """Agent frameworks that were imported, and that have no adapter."""
    tools: list[str] = field(default_factory=list)
    schemas: list[str] = field(default_factory=list)
    """What a model called as a tool, and a framework read as structured output."""
    steps: list[str] = field(default_factory=list)
    functions: list[str] = field(default_factory=list)
    """The plain functions nearest in name to the tools, checks and steps that were named."""
    plain_tools: dict[str, str] = field(default_factory=dict)
    """By name: the plain function that was intercepted as that tool, as `module:name`."""
    plain_steps: dict[str, str] = field(default_factory=dict)
    locations: dict[str, str] = field(default_factory=dict)
    """By tool or step: where the user's code defines or names it, as `file:line`."""
    inside_writes: dict[str, str] = field(default_factory=dict)
    """By event number: the write tool in whose body it happened."""
    from_record: list[str] = field(default_factory=list)
    """The write tools that an earlier command's record answered for."""
    files: list[str] = field(default_factory=list)
    """Where the framework saves the pipeline's work in every run."""
    reads: list[str] = field(default_factory=list)
    """The user's modules and data files that it read."""
    unfaultable: dict[str, str] = field(default_factory=dict)
    """The places that no fault can reach, each with the reason."""
    unmetered: list[str] = field(default_factory=list)
    """The addresses of the model calls that pass with no recording and no budget."""
    lanes: dict[str, list[int]] = field(default_factory=dict)
    """By event number: its position if parallel work had run in the order of its launch."""
    previews: dict[str, Any] = field(default_factory=dict)
    """What each of the user's operator functions makes of each site's value."""

    @classmethod
    def of(cls, record: RunRecord) -> "Survey":
        for event in reversed(record.events):
            if (event.kind, event.name) == ("signal", SURVEY):
                return cls(**event.data[SURVEY])
        return cls()
