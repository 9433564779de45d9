"""Expense claims, by number. One in ten is large, and one in twenty is in another currency."""

from asking import ask


def look_up(number):
    total = 40.15 + 3 * number + 1000 * (number % 10 == 7)
    return {"total": total, "account": f"AC-{20931 + number}", "abroad": number % 20 == 13}


def exchange_rate():
    return {"rate": 1.25}


def pay(order):
    return "queued"


def draft(number):
    claim = look_up(number)
    total = claim["total"] * (exchange_rate()["rate"] if claim["abroad"] else 1)
    return say(f"Pay {total:.2f} into {claim['account']}.")


def review(order, number):
    """It knows the total of a claim at home, and nothing of accounts or rates."""
    right = number % 20 == 13 or f" {40.15 + 3 * number + 1000 * (number % 10 == 7):.2f} " in order
    return "APPROVED" if right else "REJECTED: the total is wrong"


def countersign(order):
    return say(f"{order} Countersigned.")


def say(text):
    return ask([{"role": "user", "content": text}])["content"]


def run(claim):
    number = int(claim)
    order = draft(number)
    if review(order, number) != "APPROVED":
        return "A colleague will look at your claim."
    if number % 10 == 7:
        order = countersign(order)
    pay(order)
    return say(f"We have arranged this: {order}")
