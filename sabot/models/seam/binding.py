"""Joining the transports to the run in progress."""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from contextvars import ContextVar
from weakref import WeakKeyDictionary

from sabot.models.gateway import Gateway
from sabot.models.seam import back_off
from sabot.models.seam.attempt import Steps, attempt, refusal
from sabot.models.seam.calls import ModelCalls
from sabot.models.seam.unread import model_address, unmetered_address
from sabot.models.spec import PLACEHOLDER_HOST, Routes
from sabot.models.transports import HttpRequest, HttpResponse, install_transports
from sabot.runtime.live import LiveRun, current_run
from sabot.runtime.seams import Seams, SharedSeams

_calls_of: WeakKeyDictionary[LiveRun, ModelCalls] = WeakKeyDictionary()
_lock = threading.Lock()
_bound: ContextVar[ModelCalls | None] = ContextVar("sabot_calls", default=None)
_forwarding: ContextVar[bool] = ContextVar("sabot_forwarding", default=False)
"""Set while a call really travels, because one HTTP library may lie on top of another."""


class _RunExchange:
    """The `Exchange` of the current run. `send` and `asend` differ only in how they wait."""

    def wants(self, method: str, url: str) -> bool:
        is_ours = PLACEHOLDER_HOST in url or (method == "POST" and current_run() is not None)
        return is_ours and not _forwarding.get()

    def send(
        self, request: HttpRequest, forward: Callable[[HttpRequest], HttpResponse]
    ) -> HttpResponse | None:
        with closing(self._steps(request)) as steps:
            try:
                step = next(steps)
                while True:
                    try:
                        with _travelling():
                            got = _sleep(step) if isinstance(step, float) else forward(step)
                    except BaseException as error:
                        step = steps.throw(error)
                    else:
                        step = steps.send(got)
            except StopIteration as done:
                return self._answer(request, done.value)

    async def asend(
        self, request: HttpRequest, forward: Callable[[HttpRequest], Awaitable[HttpResponse]]
    ) -> HttpResponse | None:
        """The gateway answers at once, so it is asked on the event loop: a thread costs more."""
        with closing(self._steps(request)) as steps:
            try:
                step = next(steps)
                while True:
                    try:
                        with _travelling():
                            is_pause = isinstance(step, float)
                            got = await (asyncio.sleep(step) if is_pause else forward(step))  # type: ignore[arg-type]
                    except (Exception, asyncio.CancelledError) as error:
                        step = steps.throw(error)
                    else:
                        step = steps.send(got)
            except StopIteration as done:
                return self._answer(request, done.value)

    def passing(self, method: str, url: str, body: object) -> None:
        run = current_run()
        if run is None or not self.wants(method.upper(), url):
            return
        if address := unmetered_address(url):
            run.policy.unmetered_call(address)
        elif address := model_address(url, body):
            run.policy.unread_model_call(address)

    def _steps(self, request: HttpRequest) -> Steps:
        back_off.end()
        if (run := current_run()) is None:
            return None
        with _lock:
            if (calls := _calls_of.get(run)) is None:
                calls = _calls_of[run] = bound.aside() if (bound := _bound.get()) else ModelCalls()
        return (yield from attempt(run, calls, request))

    def _answer(self, request: HttpRequest, response: HttpResponse | None) -> HttpResponse | None:
        if response is None and PLACEHOLDER_HOST in request.url:
            return refusal("Local and scripted models answer only chat calls made within a run.")
        if response is None:
            self.passing("POST", request.url, request.content)
        return response


def _install(seams: Seams) -> None:
    install_transports(seams, _RunExchange())
    back_off.install(seams)


_patches = SharedSeams(_install)


def installed() -> AbstractContextManager[None]:
    """Patch the transports for the block. Blocks may nest, or overlap in several threads."""
    return _patches.held()


@contextmanager
def bind(
    run: LiveRun,
    gateway: Gateway | None = None,
    *,
    seed: int = 0,
    routes: Routes | None = None,
    caller: str | None = None,
) -> Iterator[ModelCalls]:
    """Send the model calls that `run` makes, while it is active, through `gateway`.

    `caller` is the name to `release` if this process dies. It must be unique among live runs.
    """
    if routes and routes.model and routes.model.scripted and routes.script is None:
        raise ValueError(f"The routes name {routes.model}, but have no script to answer for it.")
    calls = _calls_of[run] = ModelCalls(gateway, seed=seed, routes=routes, caller=caller)
    with installed():
        token = _bound.set(calls)
        try:
            yield calls
        finally:
            _bound.reset(token)
            calls.close()


@contextmanager
def lending(run: LiveRun, earlier: LiveRun) -> Iterator[None]:
    """Send the calls of a run that precedes `run` the same way, and on the same budget."""
    calls = _calls_of[earlier] = _calls_of.setdefault(run, ModelCalls())
    try:
        yield
    finally:
        calls.count_anew()


def _sleep(seconds: float) -> HttpResponse | None:
    time.sleep(seconds)
    return None


@contextmanager
def _travelling() -> Iterator[None]:
    token = _forwarding.set(True)
    try:
        yield
    finally:
        _forwarding.reset(token)
