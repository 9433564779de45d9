"""A local model's server, started in the background when a call first needs it."""

import threading

from sabot.errors import SabotError
from sabot.models import local
from sabot.values import describe_error

_SECONDS_TO_STOP = 5.0


class LazyServer:
    def __init__(self, model: local.LocalModel) -> None:
        self.url: str | None = None
        self.error: str | None = None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._serve, args=(model,), daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        # A download cannot be interrupted. If it ends, its server stops at once.
        if self.url:
            self._thread.join(_SECONDS_TO_STOP)

    def _serve(self, model: local.LocalModel) -> None:
        try:
            with local.serve(model) as self.url:
                self._closing.wait()
        except SabotError as error:
            self.error = str(error)
        except Exception as error:
            self.error = f"Could not serve {model.name}: {describe_error(error)}"
