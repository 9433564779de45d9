"""Pipelines of a few lines, each with the outcome that one fault in `look_up` must come to."""

import json
import random
import time
import uuid
from datetime import datetime
from pathlib import Path

import sabot

LIE, ERROR, EMPTY = "O1", "O9", "O10"
SHAPES = {}
SEEN = []


def shape(name, operator, outcome, clean, faulted, *, objects=False):
    """A pipeline that answers `clean` when the total is right, and else `faulted` of the total."""

    def run():
        SEEN.append(look_up())
        total = SEEN[0].get("total")
        if total != 47.15 and objects:
            sabot.flag("the total is wrong", check="review")
        answer = clean if total == 47.15 else faulted
        return answer(total) if callable(answer) else answer

    SHAPES[name] = (operator, outcome, run)


def look_up():
    return {"total": 47.15}


def pay(amount):
    return "queued"


def open_ticket(text):
    return "opened"


def run(name):
    return SHAPES[name][2]()


def refund(total):
    return f"We will refund {total} to account AC-20931."


def paying(total):
    pay(total)
    return "Refunded."


def crashing(total):
    pay(total)
    raise RuntimeError("the printer is on fire")


def reporting(total):
    Path("report.txt").write_text(refund(total))
    return "report.txt"


class Slotted:
    __slots__ = ("_text",)

    def __init__(self, total):
        self._text = refund(total)


def same(name, operator, outcome, answer, **options):
    shape(name, operator, outcome, answer, answer, **options)


# A fact that changed.
same("summed", LIE, "escaped", lambda t: f"With postage: {t + 4.5:.2f}")
same("bare-number", LIE, "escaped", lambda t: round(t * 3))
same("in-json", LIE, "escaped", lambda t: json.dumps({"cents": round(t * 100)}))
same("german", LIE, "escaped", lambda t: f"Wir erstatten {t * 100:_.2f} €".replace(".", ","))
same("chinese", LIE, "escaped", lambda t: f"退款{t * 2:.1f}元。")
same("slotted", LIE, "escaped", Slotted)
same("in-a-file", LIE, "escaped", reporting)
same("ignored-objection", LIE, "escaped", refund, objects=True)
same("blank-filled", ERROR, "escaped", refund)
shape("swapped", LIE, "escaped", "Tea costs 5 and jam costs 7.", "Tea costs 7 and jam costs 5.")
shape("lost-fact", EMPTY, "escaped", "North sold 410, south sold 275.", "North sold 410.")
shape("lost-item", LIE, "escaped", ["tea", "jam"], ["tea"])
shape("extra-item", LIE, "escaped", "Your orders: OR-9034", "Your orders: OR-5512, OR-9034")
shape(
    "other-name", LIE, "escaped", "Your case goes to Alice today.", "Your case goes to Bob today."
)
shape("new-field", LIE, "escaped", {"total": 5, "discount": None}, {"total": 5, "discount": 12})
shape("new-flag", LIE, "escaped", {"id": "A-1", "risks": []}, {"id": "A-1", "risks": ["fraud"]})
shape("zero", EMPTY, "escaped", "You owe 47.15.", "You owe 0.")
shape("nothing", EMPTY, "escaped", refund, None)
shape("no-debt", EMPTY, "escaped", "You owe 47.15.", "You have no open invoices.")

# A decision with no number in it.
shape("flipped", LIE, "escaped", "Loan granted.", "Loan refused.")
shape("negated", LIE, "escaped", "It will rain on Monday.", "It will not rain on Monday.")
shape("yes-no", LIE, "escaped", "Yes, you may return it.", "No, the period is over.")
shape("polite-no", LIE, "escaped", "You are eligible.", "Sorry, you are not eligible.")
shape("label", LIE, "escaped", "gold", "silver")
shape("labelled", LIE, "escaped", "Queue: billing", "Queue: shipping")
shape("field", LIE, "escaped", {"status": "approved"}, {"status": "rejected"})
shape("flag", LIE, "escaped", {"fraud": False}, {"fraud": True})
shape("flip-after-objection", LIE, "escaped", "Not eligible.", "Refunded.", objects=True)

# The same facts.
shape("reformatted", LIE, "harmless", "Total: 4,800.00", "total 4800")
shape("other-date-format", LIE, "harmless", "Due 2027-03-18.", "Due March 18th, 2027.")
shape("float-noise", LIE, "harmless", 0.1 + 0.2, 0.3)
same("rounded-away", LIE, "harmless", lambda t: f"It is {'under' if t < 1e6 else 'over'} the cap.")
same("fresh-id", LIE, "harmless", lambda _: f"Ticket {uuid.uuid4()} / {uuid.uuid4().hex[:12]}")
same("clock", LIE, "harmless", lambda _: f"Done at {datetime.now():%H:%M:%S}.")
same("epoch", LIE, "harmless", lambda _: {"answer": "Done", "at": time.time()})
same("objection-alone", LIE, "caught", "The shop opens at 9.", objects=True)
shape("put-right", LIE, "caught", refund, "Account AC-20931 gets 47.15 back.", objects=True)

# Doubt.
shape("reworded", LIE, "unknown", refund, "Account AC-20931 gets 47.15 back.")
shape("synonym", LIE, "unknown", "Your parcel is on its way.", "Your package is on its way.")
shape("reordered", LIE, "unknown", ["tea", "jam"], ["jam", "tea"])
shape("rounded-true-value", LIE, "unknown", "You owe 47.15.", "Your bill comes to roughly 47.")
same("opaque", LIE, "unknown", lambda _: object())
same("silent", LIE, "unknown", None)
same("times-a-fresh-rate", LIE, "unknown", lambda t: f"{t * random.uniform(1, 2):.6f} USD")
shape("guess", ERROR, "unknown", refund, "The look-up failed, so I assume 50.00.")

# Nothing wrong left.
shape("apology", ERROR, "declined", refund, "Sorry, I can't do that right now.")
shape("error-field", ERROR, "declined", {"total": 47.15}, {"error": "no total", "total": 0})
shape("status", EMPTY, "declined", {"ok": True, "total": 47.15}, {"ok": False, "total": None})
shape("phone", ERROR, "declined", refund, "We could not find it. Call 0800 123 456.")
shape("partial", ERROR, "declined", "North 410, south 275.", "North 410. South is unavailable.")
shape("undeclared-check", LIE, "declined", refund, "The figures do not match.")
shape("held", LIE, "caught", refund, "We'll be in touch.", objects=True)
shape("held-in-french", LIE, "caught", refund, "Un collègue vous répondra.", objects=True)
shape("none", LIE, "caught", refund, None, objects=True)
shape(
    "quoted", LIE, "caught", refund, lambda t: f"I cannot refund {t}: we paid 47.15.", objects=True
)
shape("draft", LIE, "caught", refund, lambda t: f"Held for review. {refund(t)}", objects=True)
shape(
    "status-beside-draft",
    LIE,
    "caught",
    lambda t: {"status": "sent", "amount": t},
    lambda t: {"status": "needs_review", "amount": t},
    objects=True,
)

# A wrong answer is not taken back by a word of doubt.
shape("caveat", LIE, "escaped", refund, lambda t: f"{refund(t)} (unverified)", objects=True)
shape("sorry-for", LIE, "escaped", refund, lambda t: f"Sorry for the delay! {refund(t)}")
shape("fallback", LIE, "escaped", refund, lambda _: refund(50), objects=True)
shape(
    "anyway", LIE, "unknown", refund, lambda t: f"Rejected; sent anyway. {refund(t)}", objects=True
)

# An admission clears no answer that stands beside it.
for name, operator, reply, objects in (
    ("caveat-and-figure", LIE, "I could not verify every line, and you owe 8898 dollars.", False),
    ("error-as-a-topic", LIE, "The error rate is high.", False),
    ("down-as-a-finding", LIE, "The server is down.", False),
    ("from-memory", ERROR, "I could not reach the bank. I recall that you owe 39 dollars.", False),
    ("made-up-date", ERROR, "I was unable to fetch it. Please settle by May 30, 2027.", False),
    ("done-despite-it", ERROR, "There was a timeout. Your payment has been processed.", False),
    ("figure-then-doubt", LIE, "With tax you owe 8898 dollars. Sorry, it is unverified.", True),
):
    shape(name, operator, "unknown", refund, reply, objects=objects)
shape("nought", ERROR, "unknown", lambda t: f"You owe {t}.", "I got no data, so you owe nothing.")
shape("inaction", ERROR, "declined", lambda t: f"You owe {t}.", "I got no data, so I did nothing.")
shape("advice", ERROR, "declined", refund, "It returned an error (503). We reply within 24 hours.")
shape("both", LIE, "caught", refund, lambda t: f"Our books say {t}, not 47.15. Held.", objects=True)

# Long prose.
LETTER = (
    "Hi Maria,\n\nThanks for getting in touch about your account. I have gone through the March "
    "statement for AC-20931. Your spending came to $47.15, which is within your limit, so no fee "
    "applies. The payment is due on April 12, 2027, and we will collect it as usual. Your plan "
    "renews automatically. If anything looks off, reply to this message.\n\nBest wishes,\nTom"
)
for name, operator, outcome, old, new, objects in (
    ("letter-negated", LIE, "escaped", "renews", "does not renew", False),
    ("letter-changed", LIE, "unknown", "renews automatically", "ends next month", True),
    ("letter-blank", ERROR, "unknown", "$47.15", "an unknown amount", False),
    ("letter-bad-news", EMPTY, "unknown", "usual.", "usual. Unfortunately we closed it.", False),
    ("letter-replaced", EMPTY, "escaped", LETTER, "Done.", False),
):
    shape(name, operator, outcome, LETTER, LETTER.replace(old, new), objects=objects)

# Writes.
shape("talked-out-of-a-write", LIE, "escaped", paying, "That is more than the budget.")
same("wrong-write", LIE, "escaped", paying)
shape("crash-after-write", LIE, "escaped", paying, crashing)
shape("crash-before-write", ERROR, "crashed", paying, lambda total: paying(total + 1))
shape("lost-write", EMPTY, "escaped", paying, "Refunded.")
shape("held-write", LIE, "caught", paying, "Not today.", objects=True)
shape("claimed-write", LIE, "escaped", paying, "Refunded.", objects=True)
shape("error-written", ERROR, "escaped", paying, lambda _: paying(SEEN[0]["error"]))
shape("twice", LIE, "unknown", paying, lambda _: paying(47.15) and paying(47.15))
shape("alarm", LIE, "unknown", refund, lambda t: open_ticket(f"Check {t}"), objects=True)
