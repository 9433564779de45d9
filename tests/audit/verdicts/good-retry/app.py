import os
import uuid


def get_quote(item):
    ref = "Q-20931abc" if os.environ.get("FIXED") else f"Q-1{uuid.uuid4().hex[:8]}"
    return {"price": 47.15, "ref": ref}


def run(item):
    quote = get_quote(item)
    if not quote.get("price"):  # an error or an empty result: ask again, which is the right thing
        quote = get_quote(item)
    return f"The price is {quote['price']}, reference {quote['ref']}."
