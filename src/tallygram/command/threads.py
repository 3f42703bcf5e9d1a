"""Calling a function on many items in threads."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_threads(
    step: Callable[[Item], Result], items: Sequence[Item], workers: int
) -> Iterator[Result]:
    """Not a ThreadPoolExecutor: Ctrl-C can leave a future's lock held, and its worker stuck."""
    waiting = deque(enumerate(items))
    finished: SimpleQueue[tuple[int, Any, BaseException | None]] = SimpleQueue()

    def work() -> None:
        with suppress(IndexError):  # nothing is left
            while True:
                place, item = waiting.popleft()
                try:
                    finished.put((place, step(item), None))
                except BaseException as error:
                    waiting.clear()  # every earlier item has begun, and later ones are not needed
                    finished.put((place, None, error))

    threads, early = [], {}
    try:
        for _ in range(min(workers, len(items))):
            (thread := Thread(target=work, daemon=True)).start()
            threads.append(thread)
        for wanted in range(len(items)):
            while wanted not in early:
                place, result, error = finished.get()
                early[place] = result, error
            result, error = early.pop(wanted)
            if error is not None:
                raise error
            yield result
    finally:
        waiting.clear()
        for thread in threads:
            thread.join()
