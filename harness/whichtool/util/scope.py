"""State that lasts for one command, so that slow work such as a build is done only once."""

from collections.abc import Hashable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any


@dataclass
class Scope:
    cleanup: ExitStack
    values: dict[Hashable, Any] = field(default_factory=dict)


_scope: ContextVar[Scope | None] = ContextVar("scope", default=None)


def current_scope() -> Scope | None:
    return _scope.get()


@contextmanager
def command_scope() -> Iterator[Scope]:
    """Open a scope, or join the one that is open. The outermost block cleans up."""
    with ExitStack() as cleanup:
        if (scope := _scope.get()) is None:
            scope = Scope(cleanup)
            cleanup.callback(_scope.reset, _scope.set(scope))
        yield scope
