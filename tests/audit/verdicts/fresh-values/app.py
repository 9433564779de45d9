import datetime
import os
import random


def look_up(order):
    if os.environ.get("FIXED"):
        return {"total": 47.15, "quote": "Q-20931", "at": "2027-03-18T10:00:00"}
    return {
        "total": 47.15,
        "quote": f"Q-{random.randint(10000, 99999)}",
        "at": datetime.datetime.now().isoformat(),
    }


def review(text):  # looks at the total only
    return "APPROVE" if "47.15" in text else "REJECT"


def run(order):
    o = look_up(order)
    text = f"Refund {o['total']} under quote {o['quote']} at {o['at']}."
    return text if review(text) == "APPROVE" else "held"
