"""Reads and writes the project on a thread, so that the window does not wait for the disk."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from phonotope.errors import InputError
from phonotope_app.state.messages import Messages

T = TypeVar("T")


class ProjectSaver:
    """Work is done in the order in which it was given."""

    def __init__(self, messages: Messages, wake: Callable[[], None]) -> None:
        self._messages = messages
        self._wake = wake
        self._pool = ThreadPoolExecutor(1)
        self._pending: list[tuple[Future[Any], Callable[[Any], object]]] = []

    @property
    def idle(self) -> bool:
        return not self._pending

    def do(self, work: Callable[[], T], then: Callable[[T], object] = lambda _: None) -> None:
        """Run `work` on the thread. A later `poll` passes its result to `then`, if it succeeds."""
        self._pending.append((future := self._pool.submit(work), then))
        future.add_done_callback(lambda _: self._wake())

    def poll(self, *, wait: bool = False) -> None:
        while self._pending and (wait or self._pending[0][0].done()):
            future, then = self._pending.pop(0)
            try:
                result = future.result()
            except InputError as error:
                self._messages.fail("project", str(error))
            else:
                then(result)

    def close(self) -> None:
        self._pool.shutdown()
