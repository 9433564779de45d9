from relay import Finish, Race, Referee, Runner, Tool

from sabot.conformance import Conformance


class TestRelay(Conformance):
    framework = "relay"
    uses_model = False
    check = "review"

    def build(self, kit):
        tools = (Tool("look_up", kit.look_up), Tool("pay", kit.pay))
        return Race([Runner("worker", tools, Referee("review", kit.approves)), Runner("reporter")])

    def run_sync(self, race, order):
        return race.start(order)

    async def run_async(self, race, order):
        return await race.start_async(order)

    def run_streamed(self, race, order):
        return Finish(list(race.stream(order)))
