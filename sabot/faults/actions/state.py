"""Starting a case on the state that another has left. The driver runs that other case."""

from sabot.faults.action import Action


class CarryOver(Action):
    name = "carry_over"
    sites = ("state",)
    planned = ("case",)

    case: str = ""
    """The case that runs first."""
    stop_after: int | None = None
    """The number of the event at which it is interrupted. With none, it runs to its end."""


ACTIONS = (CarryOver,)
