"""`python -m sabot.closeout.hooks [PROJECT]`: answer the hook event on standard input."""

import sys

from sabot.closeout.hooks.serve import main

sys.exit(main(sys.argv[1] if len(sys.argv) > 1 else None))
