import json

from sabot.models.volatile import Outliner

FIRST = {"role": "user", "content": "Request 7f3a9c21-11 came in at 2020-01-02T03:04:05."}
SECOND = {"role": "tool", "content": "Line one.\nORDER-88123 is late."}


def outline(outliner, *messages):
    request = json.dumps({"messages": messages}, separators=(",", ":"))
    return outliner.outline(request, case="c", seed=0, is_clean=True, planted=set())


def test_a_message_that_was_searched_before_is_outlined_alike_wherever_it_stands():
    used = Outliner()
    outline(used, FIRST, SECOND, FIRST)
    again = outline(used, SECOND, FIRST, SECOND, FIRST)
    assert again == outline(Outliner(), SECOND, FIRST, SECOND, FIRST)
    values = ["ORDER-88123", "7f3a9c21-11", "2020-01-02T03:04:05"]
    assert [part.value for part in again.parts] == values * 2
