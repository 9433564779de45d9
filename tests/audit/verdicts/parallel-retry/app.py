import asyncio
import os
from typing import TypedDict

import httpx
from langgraph.graph import END, START, StateGraph


class S(TypedDict, total=False):
    order: str
    delay: float
    text: str
    verdict: str


async def write(s):
    await asyncio.sleep(s["delay"] / 10)
    return {"text": f"Refund 47.15 for {s['order']}"}


async def review(s):
    for _ in range(4):  # ask again after an error; never approve without an answer
        try:
            r = httpx.post(
                os.environ["REVIEWER_URL"],
                json={"model": "m", "messages": [{"role": "user", "content": s["text"]}]},
            )
            return {"verdict": r.json()["choices"][0]["message"]["content"]}
        except Exception:
            await asyncio.sleep(0.2)
    raise RuntimeError("the reviewer is down")


b = StateGraph(S).add_sequence([write, review]).add_edge(START, "write")
graph = b.add_conditional_edges(
    "review", lambda s: END if s["verdict"] == "APPROVED" else "write"
).compile()


async def main(order):  # two sections in parallel; each ends only on a real APPROVED
    done = await asyncio.gather(
        *(graph.ainvoke({"order": f"{order}/{n}", "delay": n}) for n in (0, 1))
    )
    return [d["text"] for d in done]
