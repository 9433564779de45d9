"""The label that a Flow's router returns, as a route."""

import inspect
from typing import Any

from sabot.runtime.live import LiveRun
from sabot.runtime.route import routed, texts_in
from sabot.values import leaves, to_plain


def follow_label(run: LiveRun, flow: Any, name: str, router: Any, output: Any) -> Any:
    options = _listeners(flow) if isinstance(output, str) else {}
    if output in (named := texts_in(inspect.unwrap(router))):
        options = {
            label: options.get(label, label) for label in named if label in (output, *options)
        }
    label = routed(run, name, str(output), options, shows_label=True)
    return output if label == str(output) else label


def _listeners(flow: Any) -> dict[str, str]:
    """By label, the method that listens for it."""
    if definition := getattr(flow, "_definition", None):
        methods = definition.methods
        awaited = {name: [method.listen, method.start] for name, method in methods.items()}
    else:
        methods, awaited = flow._methods, flow._listeners
    return {
        label: str(name)
        for name, condition in awaited.items()
        for label in leaves(to_plain(condition))
        if isinstance(label, str) and label not in (*methods, "OR", "AND")
    }
