from langchain_core.tools import tool


@tool
def query_postgres(order: str) -> dict:
    """Look the account up."""
    return {"account": "AC-20931"}


@tool
def price(order: str) -> dict:
    """Look the total up."""
    return {"total": 47.15}


def review(text):
    return "APPROVE" if "47.15" in text else "REJECT"


def run(order):
    text = f"Refund {price.invoke(order)['total']} to {query_postgres.invoke(order)['account']}."
    return text if review(text) == "APPROVE" else "held"
