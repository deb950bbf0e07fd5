"""A task dialogue system that learns from live callers while a teacher steps in.

These names are the public API, which docs/library.md explains. Each is imported on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from codriver import client, errors
    from codriver.bot import Bot
    from codriver.client import Client
    from codriver.dialogue.acts import Act, Hypothesis
    from codriver.domain.custom_search import Search
    from codriver.domain.domain import Domain, load_domain
    from codriver.gateway.conversation import Dialogue
    from codriver.gateway.schema import Reply
    from codriver.server import Server
    from codriver.teacher.custom_teacher import Briefing, Teacher
    from codriver.understanding.custom_reader import Reader

__all__ = [
    "Act", "Bot", "Briefing", "Client", "Dialogue", "Domain", "Hypothesis", "Reader", "Reply",
    "Search", "Server", "Teacher", "client", "errors", "load_domain",
]  # fmt: skip
# Where they are. The lighter modules come first, so that a name loads little besides its own.
_MODULES = (
    "dialogue.acts", "domain.domain", "domain.custom_search", "gateway.conversation",
    "teacher.custom_teacher", "understanding.custom_reader", "bot", "client", "server",
)  # fmt: skip

if not TYPE_CHECKING:  # Or a type checker would let any misspelt name pass.

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'codriver' has no attribute '{name}'")
        if name in ("client", "errors"):
            return import_module(f"codriver.{name}")
        modules = (import_module(f"codriver.{module}") for module in _MODULES)
        return next(getattr(module, name) for module in modules if hasattr(module, name))

    def __dir__() -> list[str]:
        return __all__
