"""A session for asyncio: the members of `Session`, awaited."""

import asyncio
import functools
import threading
from collections.abc import Callable, Coroutine, Generator, Mapping
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from hermes_core.config import Launch, Scope
from hermes_core.sessions.awaiting import await_in_thread, blocking, is_callback_of
from hermes_core.sessions.backend import Notify
from hermes_core.sessions.calls.file_calls import AnyPath
from hermes_core.sessions.calls.jobs import SessionJobs
from hermes_core.sessions.gate import Approve
from hermes_core.sessions.opening import open_session
from hermes_core.sessions.session import Session
from hermes_sdk import InputError, Traits
from hermes_sdk.ports import ExposedPort
from hermes_sdk.runtime.base import used_from_a_callback

P = ParamSpec("P")
T = TypeVar("T")
Awaited = Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]


def _awaited(method: Callable[Concatenate[Any, P], T]) -> Awaited[P, T]:
    @functools.wraps(method)
    async def call(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> T:
        arguments = [blocking(value, self._order) for value in args]
        keywords = {name: blocking(value, self._order) for name, value in kwargs.items()}
        return await await_in_thread(functools.partial(method, self.sync, *arguments, **keywords))

    return call


def _in_order(method: Awaited[P, T]) -> Awaited[P, T]:
    """Threads would reach the shell in any order."""

    @functools.wraps(method)
    async def call(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> T:
        if self._order.locked() and is_callback_of(self._order):
            raise used_from_a_callback()
        async with self._order:
            return await method(self, *args, **kwargs)

    return call


def open_async_session(
    backend: str | None = None,
    profile: str | None = None,
    session_id: str | None = None,
    cwd: AnyPath | None = None,
    overlay: Mapping[str, Any] | None = None,
    approve: Approve | None = None,
    *,
    notify: Notify | None = None,
    launch: Launch | None = None,
    fresh: bool = False,
    image: str | None = None,
    settings: Mapping[str, Any] | None = None,
    snapshot: str | None = None,
) -> "AsyncSession":
    """`open_session` for asyncio. Use it with `async with`, or await it.

    Args:
        backend: The backend to use in place of the configured one. A pin refuses it.
        profile: The profile whose settings apply.
        session_id: Keeps the directory and the exports between processes.
        cwd: Where the shell starts.
        overlay: Settings that apply below config.yaml.
        approve: Answers approval questions. It may be async.
        notify: Gets warnings and progress, which otherwise go to the logger `hermes`. It may be async.
        launch: The variables and the directory to read settings with, in place of this process's.
        fresh: Gives a sandbox that no other session shares. It lasts until `close`, which destroys it.
        image: The image to use in place of the configured one. A pin refuses it.
        settings: Settings that beat config.yaml, as dotted keys or nested mappings. A pin refuses them.
        snapshot: A snapshot's id. The session is then fresh, on the snapshot's backend and image.
    """

    async def open() -> Session:
        tell = blocking(notify, order)
        arguments = backend, profile, session_id, cwd, overlay, blocking(approve, order)
        choices: dict[str, Any] = {"fresh": fresh, "image": image, "settings": settings, "snapshot": snapshot}
        return await await_in_thread(lambda: open_session(*arguments, notify=tell, launch=launch, **choices))

    order = asyncio.Lock()
    return AsyncSession(open, order)


class AsyncJobs:
    """The jobs of an `AsyncSession`.

    Args:
        sync: The same jobs, for blocking calls.
    """

    def __init__(self, sync: SessionJobs, _order: asyncio.Lock) -> None:
        self.sync = sync
        self._order = _order

    start = _awaited(SessionJobs.start)
    poll = _awaited(SessionJobs.poll)
    list = _awaited(SessionJobs.list)
    read = _awaited(SessionJobs.read)
    wait = _awaited(SessionJobs.wait)
    kill = _awaited(SessionJobs.kill)
    read_bytes = _awaited(SessionJobs.read_bytes)
    write = _awaited(SessionJobs.write)
    explain = _awaited(SessionJobs.explain)
    close_input = _awaited(SessionJobs.close_input)
    resize = _awaited(SessionJobs.resize)
    screen = _awaited(SessionJobs.screen)


class AsyncSession:
    """What `open_async_session` gives. Cancelling a task stops its call, in the sandbox too.

    A callback may be async, and then runs on the loop. Any other runs on a thread. Both see the caller's
    context variables. Commands run in the order in which they were awaited.
    """

    def __init__(self, _open: Callable[[], Coroutine[Any, Any, Session]], _order: asyncio.Lock) -> None:
        self._open = _open
        self._session: Session | None = None
        self._order = _order

    def __await__(self) -> Generator[Any, None, Self]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> Self:
        self._session = self._session or await self._open()
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    @property
    def sync(self) -> Session:
        """The same session, for blocking calls."""
        if not self._session:
            raise InputError("The session is not open yet.", hint="Await it, or use `async with`.")
        return self._session

    @property
    def id(self) -> str:
        return self.sync.id

    @property
    def backend(self) -> str:
        return self.sync.backend

    @property
    def traits(self) -> Traits:
        return self.sync.traits

    @property
    def scope(self) -> Scope:
        return self.sync.scope

    @property
    def fresh(self) -> bool:
        return self.sync.fresh

    @property
    def cwd(self) -> str:
        return self.sync.cwd

    @property
    def busy(self) -> bool:
        return self.sync.busy

    @property
    def closed(self) -> bool:
        return self.sync.closed

    @property
    def ports(self) -> list[ExposedPort]:
        return self.sync.ports

    @property
    def jobs(self) -> AsyncJobs:
        return AsyncJobs(self.sync.jobs, self._order)

    def fork(self, *, cancel: threading.Event | None = None) -> "AsyncSession":
        """`Session.fork`. Use it with `async with`, or await it: the snapshot is taken then.

        Args:
            cancel: Setting it ends the fork with `Cancelled`.
        """
        return AsyncSession(lambda: self._fork(cancel=cancel), asyncio.Lock())

    _fork = _in_order(_awaited(Session.fork))
    run = _in_order(_awaited(Session.run))
    exec = _awaited(Session.exec)
    expose = _awaited(Session.expose)
    snapshot = _in_order(_awaited(Session.snapshot))
    cancel = _awaited(Session.cancel)
    explain = _awaited(Session.explain)
    read_file = _awaited(Session.read_file)
    stream_file = _awaited(Session.stream_file)
    write_file = _awaited(Session.write_file)
    file_size = _awaited(Session.file_size)
    is_directory = _awaited(Session.is_directory)
    upload = _awaited(Session.upload)
    download = _awaited(Session.download)
    cache_path = _awaited(Session.cache_path)
    prompt_hints = _awaited(Session.prompt_hints)
    take_notices = _awaited(Session.take_notices)
    mask = _awaited(Session.mask)
    reload = _awaited(Session.reload)
    close = _awaited(Session.close)
