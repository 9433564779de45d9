def count_words(text):
    return f"Word count: {len(text.split())}"


def main(topic):
    mail = f"{topic} starts soon. Join the waiting list today."
    count_words(mail)  # advisory only: the mail never depends on it
    return mail
