class Reply:
    def __init__(self, text):
        self.text = text


def look_up(order):
    return {"total": 47.15, "account": "AC-20931"}


def run(order):
    found = look_up(order)
    return Reply(f"Refund {found['total']} to {found['account']}")
