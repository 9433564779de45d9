"""`python -m sabot.closeout.hooks [PROJECT]`: answer the hook event on standard input."""

import gc
import os
import sys

if __name__ == "__main__":
    # The process lives for milliseconds, so collecting garbage and tearing down are pure delay.
    gc.disable()
    from sabot.closeout.hooks.serve import main

    code = main(sys.argv[1] if len(sys.argv) > 1 else None)
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code)
