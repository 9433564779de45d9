"""`python -m sabot.run`, the same as `sabot run`."""

import sys

from sabot.cli.main import main

if __name__ == "__main__":
    main(["run", *sys.argv[1:]])
