"""A chat call to the server that the benchmark names."""

import os

import httpx


def ask(messages, **fields):
    with httpx.Client(verify=False, trust_env=False, timeout=600) as client:
        body = {"model": "scripted", "messages": messages, **fields}
        reply = client.post(f"{os.environ['MODEL_URL']}/chat/completions", json=body)
    return reply.raise_for_status().json()["choices"][0]["message"]
