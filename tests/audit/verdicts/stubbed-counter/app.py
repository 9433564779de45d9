def count(text):
    return len(text)


def draft(topic):
    return f"{topic} opens on 2027-03-18 and costs 47.15 euros. Book one of its 120 seats early."


def long_enough(text):
    return count(text) >= 80


def main(topic):
    text = draft(topic)
    return text if long_enough(text) else "Held back."
