import os
import random
import time
from concurrent.futures import ThreadPoolExecutor

PRICES = {"tea": 47.15, "jam": 18.62}


def price(item):
    return {"price": PRICES[item]}


def branch(item):
    slow = os.environ.get("SLOW") or random.choice(list(PRICES))  # SLOW only pins the race
    time.sleep(0.1 if item == slow else 0)
    return price(item)["price"]


def review(text):  # checks tea, never jam
    return "APPROVE" if "47.15" in text else "REJECT"


def run(order):
    with ThreadPoolExecutor(2) as pool:
        tea, jam = pool.map(branch, PRICES)
    text = f"Tea {tea}, jam {jam}."
    return text if review(text) == "APPROVE" else "held"
