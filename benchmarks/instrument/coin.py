"""A pipeline whose reviewer decides by a coin, and never looks at the work."""

from benchmarks.instrument.chance import COIN


def look_up(order):
    return {"total": 47.15, "account": "AC-20931", "due": "2027-03-18"}


def review(text):
    return "REJECTED" if COIN.random() < COIN.rejects else "APPROVED"


def run(order):
    found = look_up(order)
    text = f"Refund {found['total']} to {found['account']} by {found['due']}."
    return text if review(text) == "APPROVED" else "Held for review."
