"""Calls into a backend on other threads, so that one that hangs costs a check and not the run."""

import contextvars
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial
from typing import TypeVar

from hermes_sdk._awaiting import awaited
from hermes_sdk.testing.failures import Failure

T = TypeVar("T")
THREAD_NAME = "hermes-kit"


class Hung(Failure):
    """A call did not return. Its thread is left behind."""


class Watchdog:
    """Its threads live until `close`, since a child started with --die-with-parent ends with its thread.

    They are daemons, unlike those of a ThreadPoolExecutor, which the interpreter waits for at exit.
    """

    def __init__(self) -> None:
        self._calls: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._idle = threading.Semaphore(0)
        self._threads: list[threading.Thread] = []

    def start(self, function: Callable[[], T]) -> Future[T]:
        future: Future[T] = Future()
        if not self._idle.acquire(blocking=False):
            thread = threading.Thread(target=self._serve, name=THREAD_NAME, daemon=True)
            self._threads.append(thread)
            thread.start()
        self._calls.put(partial(contextvars.copy_context().run, self._settle, function, future))
        return future

    def call(self, function: Callable[[], T], seconds: float, what: str) -> T:
        return self.result(self.start(function), seconds, what)

    @staticmethod
    def result(future: Future[T], seconds: float, what: str) -> T:
        if not wait([future], seconds).done:
            raise Hung(f"{what} returns within {seconds:g} s", "it hung, and the kit stopped waiting")
        return future.result()

    def close(self) -> None:
        while self._threads:
            self._threads.pop()
            self._calls.put(None)

    def _serve(self) -> None:
        while call := self._calls.get():
            call()

    def _settle(self, function: Callable[[], T], future: Future[T]) -> None:
        try:
            settle = partial(future.set_result, awaited(function()))
        except BaseException as error:
            settle = partial(future.set_exception, error)
        self._idle.release()
        settle()
