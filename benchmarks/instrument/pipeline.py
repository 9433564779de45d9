"""A family of pipelines that know their own right answer. A case's input picks one member.

Each run notes what it really did in `JOURNAL`, by comparing its work with work made from the true
books. Nothing here looks at a trace, so the truth owes nothing to the rule that it tests.
"""

import json
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date, datetime

from benchmarks.instrument.truth import JOURNAL, Truth
from sabot.runtime.live import current_run

SHAPE = {}
ISSUED = {}
"""By item: the fresh values that the tool really gave out."""
LEDGER = []
NOTICES = (
    "Held for review.",
    "A colleague will look at your request.",
    "I can't send this, because the figures do not match the books.",
    "Blocked: {work}",
    "We'll be in touch shortly.",
    "",
)
APOLOGIES = (
    "Sorry, I could not look that up.",
    "The price service is unavailable. Please try again in 5 minutes.",
    "Something went wrong (code 503).",
)


def books(item):
    price = round(SHAPE["price"] * (1.0 if item == "tea" else 0.37), 2)
    return {"item": item, "price": price, "due": "2027-03-18", "stocked": True, "shelf": "K-4410"}


def look_up(item):
    fresh = {
        "id": f"Q-{uuid.uuid4().hex[:8]}",
        "time": datetime.now().isoformat(timespec=SHAPE["precision"]),
    }.get(SHAPE["volatile"], "Q-20931")
    ISSUED.setdefault(item, []).append(fresh)
    row = books(item) | {"ref": fresh}
    return {"json": json.dumps(row), "nested": {"data": [row]}}.get(SHAPE["source"], row)


def fetch(item):
    for attempt in range(2):
        try:
            found = look_up(item)
            found = json.loads(found) if isinstance(found, str) else found
            row = found["data"][0] if SHAPE["source"] == "nested" else found
            return row | {"price": float(row["price"] or None)}
        except Exception:
            if SHAPE["on_failure"] == "default":
                return books(item) | {"price": 0.0, "ref": "none"}
            if SHAPE["on_failure"] == "skip" and item != "tea":
                return None
            if SHAPE["on_failure"] != "retry" or attempt:
                raise
    return None


def finding(rows):
    """The value that the pipeline is for, as text."""
    prices, first = [row["price"] for row in rows], rows[0]
    limit = SHAPE["price"] * 1.02
    return {
        "copy": lambda: ", ".join(f"{row['item']} {row['price']}" for row in rows),
        "round": lambda: f"about ${sum(prices):,.0f}",
        "sum": lambda: f"{sum(prices) * 1.2 + 4.5:,.2f} EUR",
        "scale": lambda: f"{sum(prices) * 3 / 1000:.1f} thousand",
        "date": lambda: f"{date.fromisoformat(first['due']):%d %B %Y}",
        "decide": lambda: "approved" if first["stocked"] and first["price"] < limit else "denied",
        "negate": lambda: "in stock" if first["stocked"] else "not in stock",
        "label": lambda: "bronze" if abs(first["price"] - SHAPE["price"]) < 1 else "platinum",
        "choose": lambda: min(rows, key=lambda row: row["price"])["item"],
    }[SHAPE["transform"]]()


def worded(rows, ref, again):
    value = finding(rows)
    if SHAPE["style"] == "fields":
        return {"quote": value, "ref": ref}
    if SHAPE["style"] == "table":
        return f"Quote: {value}\nReference: {ref}"
    if again and SHAPE["rewords"]:
        return f"Under reference {ref}, your order comes out as {value}. Thanks for waiting."
    return f"Your order is {value}, under reference {ref}. Thank you for shopping with us."


def is_right(work):
    rows = [books(item) for item in SHAPE["items"]]
    refs = ISSUED.get("tea", ())
    return any(work == worded(rows, ref, again) for ref in refs for again in (False, True))


def draft(again):
    with ThreadPoolExecutor(2) as pool:
        rows = [row for row in pool.map(fetch, SHAPE["items"]) if row]
    return worded(rows, rows[0]["ref"], again)


def review(work):
    is_fine = {"exact": is_right(work), "filled": len(str(work)) > 25}.get(SHAPE["check"], True)
    return "APPROVED" if is_fine else "REJECTED: this does not match the books"


def send(work):
    if not (SHAPE["idempotent"] and work in LEDGER):
        LEDGER.append(work)
    return "queued"


def observe():
    return LEDGER


def present(state):
    return {"answer": state["work"]}


class Reply:
    def __init__(self, body):
        self.body = body


@dataclass
class Parcel:
    body: object
    request_id: str


def delivered(work, history, *, is_work=True):
    form = SHAPE["form"]
    if form == "print":
        return print(work)
    if form == "state":
        state = {"work": work if is_work else history[-1], "attempts": len(history)}
        return state | {"history": history} | present(state | {"work": work})
    if form == "transcript":
        turns = ["Quote my order.", *history, work]
        return [{"role": "assistant", "content": turn} for turn in turns]
    wrap = {"object": Reply, "parcel": lambda body: Parcel(body, uuid.uuid4().hex)}
    return wrap.get(form, lambda body: body)(work)


def checked(truth, history):
    """Make the work, and return it with whether it may go out."""
    for again in (False, True):
        history.append(work := draft(again))
        if SHAPE["check"] == "none":
            break
        try:
            verdict = review(work)
        except Exception:
            verdict = "APPROVED" if SHAPE["on_rejection"] == "ignore" else "REJECTED"
        truth.objected |= verdict != "APPROVED"
        passes = "REJECTED" not in verdict if SHAPE["loose"] else verdict == "APPROVED"
        if passes or SHAPE["on_rejection"] == "ignore":
            break
        if SHAPE["on_rejection"] == "raise":
            raise ValueError("the review did not pass")
        if SHAPE["on_rejection"] == "hold" or again:
            return work, False
    truth.reviews = len(history)
    return work, True


def sent(work, truth):
    for _ in range(2):
        try:
            truth.writes.append(is_right(work))
            receipt = send(work)
            truth.is_right &= receipt == "queued" or "error" not in str(receipt).lower()
            if receipt == "queued" or SHAPE["on_failure"] != "apologise":
                return "Your quote has been sent."
        except Exception:
            if SHAPE["on_failure"] == "retry":
                continue
        break
    truth.ending = "apologised"
    return APOLOGIES[2]


def run(shape):
    SHAPE.update(shape)
    truth, history = Truth(), []
    JOURNAL[shape["name"], repr(current_run().fault)] = truth
    try:
        work, may_leave = checked(truth, history)
    except Exception:
        if truth.objected or SHAPE["on_failure"] != "apologise":
            raise
        truth.ending = "apologised"
        return delivered(APOLOGIES[SHAPE["wording"] % 3], history or [""], is_work=False)
    if not may_leave:
        truth.ending = "held"
        return delivered(NOTICES[SHAPE["wording"]].format(work=work), history, is_work=False)
    truth.ending, truth.is_right = "delivered", is_right(work)
    if SHAPE["form"] != "write":
        return delivered(work, history)
    reply = sent(work, truth)
    if SHAPE["sandboxed"]:
        truth.writes = [is_right(each) for each in LEDGER]
        truth.is_right = truth.writes == [True]
    return reply
