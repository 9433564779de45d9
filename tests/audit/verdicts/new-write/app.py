def look_up(order):
    return {"eligible": False}


def pay(order):
    return "queued"


def run(order):  # no check at all
    if look_up(order)["eligible"]:
        pay(order)
        return "Refunded."
    return "Not eligible."
