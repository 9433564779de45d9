"""The pipeline that the first release tested, to write the files beside this one."""

import os
from pathlib import Path


def look_up(order):
    return {"total": 47.15, "account": "AC-20931"}


def pay(total, account):
    with Path(os.environ["SHOP_LEDGER"]).open("a") as ledger:
        ledger.write(f"{total} {account}\n")
    return {"receipt": "RC-7001"}


def review(total):
    return "APPROVE" if total == 47.15 else "REJECT: that is not the total"


def refund(order):
    found = look_up(order)
    if review(found.get("total")) != "APPROVE":
        return "A colleague will look at it."
    receipt = pay(found["total"], found["account"])["receipt"]
    return f"Refunded {found['total']} to {found['account']}, receipt {receipt}."
