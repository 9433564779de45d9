def draft(topic):
    return f"{topic} starts on 2027-03-18. Join the waiting list today."


def send(text):
    print(text or "NO DRAFT")


def main(topic):  # like most scripts' entry points: prints, returns nothing
    send(draft(topic))
