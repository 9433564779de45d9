import ast
import gc
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from sabot.engine.parsing import one_at_a_time


class YieldsWhenCollected:
    """Hands the interpreter to another thread in the middle of whatever triggers a collection."""

    def __init__(self):
        self.cycle = self

    def __del__(self):
        time.sleep(0.001)


def test_threads_at_different_depths_can_parse_at_once():
    parse, together = one_at_a_time(ast.parse), threading.Barrier(4)

    def sizes(depth):
        if depth:
            return sizes(depth - 1)
        together.wait()
        found = set()
        for _ in range(30):
            YieldsWhenCollected()
            found.add(len(parse("[" + "(1, 2), " * 400 + "]").body[0].value.elts))
        return found

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(sizes, (0, 5, 10, 15))) == 4 * [{400}]
    gc.collect()
