def search(query):
    return [{"site": "exchange", "revenue": 412.6}, {"site": "newspaper", "revenue": 412.6}]


def sources_agree(hits):
    return len({h["revenue"] for h in hits}) == 1


def main(query):
    hits = search(query)
    return f"Revenue: {hits[0]['revenue']}" if sources_agree(hits) else "The sources disagree."
