"""A native check of a plug-in's framework, which rejects by raising."""

from pathlib import Path

from sabot.trace import RunFolder
from tests.audit.builders import write

KITE = """
    class Tangled(Exception): ...

    def inspect(check, text):
        check(text)
"""
ADAPTER = """
    from sabot.frameworks import Framework, InterceptedCheck

    class Kite(Framework):
        packages = ["kite"]

        def install(self, seams):
            seams.intercept("kite:inspect", inspect)

    def inspect(run, original, check, text):
        from kite import Tangled

        def rejection(reason):
            raise Tangled(reason)

        name = check.__name__
        judging = InterceptedCheck(run, name, text, rejection=rejection, rejects_by=(Tangled,))
        return judging.call(lambda: original(check, text))
"""
APP = """
    import kite

    def price(item):
        return "47.15"

    def on_the_list(text):
        if "47.15" not in text:
            raise kite.Tangled(f"{text} is not on the list")

    def run(item):
        text = price(item)
        try:
            kite.inspect(on_the_list, text)
        except kite.Tangled:
            return "Held back."
        except RuntimeError:
            pass
        return text
"""


def test_a_native_check_is_credited_and_faulted_without_being_named(sabot, plug_in):
    plug_in(KITE, ADAPTER)
    write("app.py", APP)
    operators = "--operator O1 --operator O17 --operator O20"
    cells = sabot(f"test app:run --input tea --tool price=read {operators} --json").cells
    by_operator = {cell["operator"]: cell for cell in cells.values()}
    assert {act["check"] for act in by_operator["O1"]["acts"]} == {"on_the_list"}
    (folder,) = map(RunFolder, Path(".sabot").glob("test-*"))
    results = {name: folder.run(cell["id"]).result for name, cell in by_operator.items()}
    assert results == {"O1": "Held back.", "O17": "47.15", "O20": "Held back."}
