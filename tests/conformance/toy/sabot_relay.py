"""Sabot's adapter for the toy framework, written with public names only."""

from sabot.frameworks import (
    Finished,
    InterceptedCheck,
    InterceptedStep,
    InterceptedTool,
    SimpleTarget,
    blocking,
)


class RelayAdapter:
    name = "relay"
    packages = ("relay",)

    def install(self, seams):
        seams.intercept("relay:Tool.use", use_tool, takes=("text",))
        seams.intercept("relay:Runner.run", run_leg, takes=("text",))
        seams.intercept("relay:Referee.judge", judge, takes=("text",))

    def target(self, obj):
        from relay import Race

        return SimpleTarget(lambda case: Racing(obj)) if isinstance(obj, Race) else None

    def answer(self, result):
        from relay import Finish

        return result.legs[-1] if isinstance(result, Finish) else None


class Racing:
    def __init__(self, race):
        self.race = race

    async def send(self, turn):
        return Finished(await blocking(self.race.start, turn))


def use_tool(run, original, tool, text):
    return InterceptedTool(run, tool.name, {"text": text}).call(lambda: original(tool, text))


def run_leg(run, original, runner, text):
    return InterceptedStep(run, runner.name, text).call(lambda: original(runner, text))


def judge(run, original, referee, text):
    # A referee returns its reason, or nothing.
    check = InterceptedCheck(run, referee.name, text, objection=lambda s: s or None, rejection=str)
    return check.call(lambda: original(referee, text))
