"""Keep one model served, so that several commands can share it and its prompt cache."""

from __future__ import annotations

import argparse
import sys
import threading
from contextlib import suppress

from sabot.errors import SabotError
from sabot.models.local.catalogue import ROLES, from_file
from sabot.models.local.server import start


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m sabot.models.local", description=__doc__)
    parser.add_argument("model", help=f"{', '.join(ROLES)}, or a GGUF file")
    parser.add_argument("--port", type=int, default=0, help="default: any free port")
    arguments = parser.parse_args()
    if not 0 <= arguments.port <= 65535:
        parser.error("--port must be from 0 to 65535")
    try:
        model = ROLES.get(arguments.model) or from_file(arguments.model)
        with suppress(KeyboardInterrupt), start(model, port=arguments.port) as url:
            print(f"SABOT_LOCAL_SERVERS={model.name}={url}", flush=True)
            threading.Event().wait()
    except SabotError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_code)


if __name__ == "__main__":
    main()
