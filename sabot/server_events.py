"""Reading server-sent events, in which model providers stream their replies."""

import re

_EVENT_DATA = re.compile(r"^data: ?(\{[^\r\n]*)", re.MULTILINE)


def event_data(text: str) -> list[str]:
    """Return each event's JSON object, still as text. An ending such as `[DONE]` is left out."""
    return _EVENT_DATA.findall(text)
