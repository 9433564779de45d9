def divide(a, b):
    return str(a / b)


def main(question):
    return f"Revenue per employee is about ${float(divide(412600000, 1840)):,.0f}."
