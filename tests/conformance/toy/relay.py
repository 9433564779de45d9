"""A toy agent framework, in which runners hand a text on. It knows nothing of Sabot."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass


class DroppedError(Exception):
    """A referee refused what a runner handed on."""


@dataclass
class Tool:
    name: str
    function: Callable

    def use(self, text):
        return self.function(text)


@dataclass
class Referee:
    name: str
    allows: Callable

    def judge(self, text):
        return "" if self.allows(text) else f"{text} is a foul"


@dataclass
class Runner:
    """Puts the text through each of its tools."""

    name: str
    tools: tuple = ()
    referee: Referee | None = None

    def run(self, text):
        for tool in self.tools:
            text = tool.use(text)
        return text


@dataclass
class Finish:
    legs: list


@dataclass
class Race:
    runners: list

    def stream(self, text):
        for runner in self.runners:
            text = runner.run(text)
            if runner.referee and (foul := runner.referee.judge(text)):
                raise DroppedError(foul)
            yield text

    def start(self, text):
        return Finish(list(self.stream(text)))

    async def start_async(self, text):
        return await asyncio.to_thread(self.start, text)
