"""The history behind a `previous_response_id`, which a Responses server keeps for its client."""

from dataclasses import dataclass

from sabot.models.wire.openai_responses import input_items
from sabot.trace.fields import Json

PREVIOUS = "previous_response_id"

_WHOLE_WITHOUT_ID = ("message", "reasoning", "function_call", "custom_tool_call")


@dataclass(frozen=True)
class _Turn:
    previous: str | None
    items: list[Json]


class StoredResponses:
    def __init__(self) -> None:
        self._turns: dict[str, _Turn] = {}

    def __contains__(self, response_id: object) -> bool:
        return response_id in self._turns

    def add(self, body: Json, response: Json) -> None:
        if body.get("store") is not False:
            items = [*input_items(body), *response["output"]]
            self._turns[response["id"]] = _Turn(body.get(PREVIOUS), items)

    def clear(self) -> None:
        self._turns.clear()

    def spelt_out(self, body: Json) -> Json:
        """Return the request with its history in `input`, so that it needs nothing stored.

        An item's id makes the server look for its stored copy, so ids are left out. So is
        reasoning that the client does not hold in encrypted form.
        """
        previous, items = body.get(PREVIOUS), input_items(body)
        seen = set()
        while previous in self._turns and previous not in seen:
            seen.add(previous)
            turn = self._turns[previous]
            previous, items = turn.previous, turn.items + items
        known = {item.get("id"): item for turn in self._turns.values() for item in turn.items}
        items = [known.get(i["id"], i) if i.get("type") == "item_reference" else i for i in items]
        standalone = [
            {key: value for key, value in item.items() if key != "id" or _needs_id(item)}
            for item in items
            if item.get("type") != "reasoning" or item.get("encrypted_content")
        ]
        rest = {key: value for key, value in body.items() if key != PREVIOUS}
        return rest | {"input": standalone} | ({PREVIOUS: previous} if previous else {})


def _needs_id(item: Json) -> bool:
    return item.get("type", "message") not in _WHOLE_WITHOUT_ID
