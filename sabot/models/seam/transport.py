"""The patch on httpx and httpx2, through which both SDKs send every request."""

import functools
import importlib
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from types import ModuleType
from typing import Any
from weakref import WeakKeyDictionary

from sabot.faults.verdicts import CheckUnavailableError
from sabot.models.gateway import Gateway, Reply
from sabot.models.seam.calls import ModelCalls, Sent
from sabot.models.seam.exchange import Exchange, refuse, respond
from sabot.models.spec import PLACEHOLDER_HOST, Routes
from sabot.models.wire import Wire, loads, wire_at
from sabot.runtime.live import LiveRun, current_run
from sabot.runtime.policy import HaltedError
from sabot.values import describe_error

_calls_of: WeakKeyDictionary[LiveRun, ModelCalls] = WeakKeyDictionary()
_lock = threading.Lock()
_patches = ExitStack()
_users = 0


@contextmanager
def installed() -> Iterator[None]:
    """Patch the transports for the block. Blocks may nest, or overlap in several threads."""
    global _users
    with _lock:
        if not _users:
            for http in _libraries():
                _patch(http.HTTPTransport, "handle_request", _sync_handler, http)
                _patch(http.AsyncHTTPTransport, "handle_async_request", _async_handler, http)
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _patches.close()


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
        try:
            yield calls
        finally:
            calls.close()


@functools.cache
def _libraries() -> list[ModuleType]:
    return [importlib.import_module(name) for name in ("httpx", "httpx2") if find_spec(name)]


def _patch(owner: type, name: str, wrap: Callable[..., Any], http: ModuleType) -> None:
    original = getattr(owner, name)
    setattr(owner, name, functools.wraps(original)(wrap(http, original)))
    _patches.callback(setattr, owner, name, original)


def _sync_handler(http: ModuleType, original: Any) -> Any:
    def handle(transport: Any, request: Any) -> Any:
        if wire := _wire_of(request):
            request.read()
        with _owning_errors(http):
            if isinstance(taken := _take(http, request, wire), Exchange):
                return taken.send(transport, original)
        return taken or original(transport, request)

    return handle


def _async_handler(http: ModuleType, original: Any) -> Any:
    async def handle(transport: Any, request: Any) -> Any:
        if wire := _wire_of(request):
            await request.aread()
        with _owning_errors(http):
            if isinstance(taken := _take(http, request, wire), Exchange):
                return await taken.asend(transport, original)
        return taken or await original(transport, request)

    return handle


@contextmanager
def _owning_errors(http: ModuleType) -> Iterator[None]:
    """An SDK would report an error of ours as its own, and the pipeline would get the blame."""
    try:
        yield
    except Exception as error:
        if (run := current_run()) and not isinstance(error, http.HTTPError | HaltedError):
            _calls(run).mark_own_error(
                run, f"Sabot could not serve a model call: {describe_error(error)}"
            )
        raise


def _calls(run: LiveRun) -> ModelCalls:
    with _lock:
        return _calls_of.get(run) or _calls_of.setdefault(run, ModelCalls())


def _wire_of(request: Any) -> Wire | None:
    if request.method != "POST" or current_run() is None:
        return None
    return wire_at(request.url.path) if "json" in request.headers.get("content-type", "") else None


def _take(http: ModuleType, request: Any, wire: Wire | None) -> Any:
    """Return the exchange to carry out, or a ready response, or None to let the request pass."""
    run = current_run()
    sent = _read(request, wire) if wire else None
    if run is None or sent is None:
        if request.url.host != PLACEHOLDER_HOST:
            return None
        return refuse(http, "Local and scripted models answer only chat calls made within a run.")
    if run.halted:
        return refuse(http, run.halted)
    calls = _calls(run)
    if sent.to_placeholder and not calls.can_serve(sent.request.model):
        calls.mark_own_error(run, cause := f"Nothing was set up to serve {sent.request.model}.")
        return refuse(http, cause)
    calls.secrets.notice(request.headers)
    try:
        call = calls.begin(run, sent)
    except CheckUnavailableError as planted:  # As it is once the SDK's retries are spent.
        headers = {"content-type": "application/json", "x-should-retry": "false"}
        return http.Response(503, headers=headers, content=Wire.error(str(planted)))
    except TimeoutError as planted:
        raise http.ReadTimeout(str(planted), request=request) from None
    if isinstance(call, Reply):
        return respond(http, call)
    return Exchange(http, request, sent, run, calls, call)


def _read(request: Any, wire: Wire) -> Sent | None:
    try:
        body = loads(request.content)
        chat = wire.read_request(body)
    except ValueError:
        return None
    if body.get("background"):  # Its reply is fetched later, by another request.
        return None
    return Sent(
        wire=wire,
        content=request.content,
        body=body,
        request=chat,
        to_placeholder=request.url.host == PLACEHOLDER_HOST,
        is_retry=request.headers.get("x-stainless-retry-count", "0") != "0",
    )
