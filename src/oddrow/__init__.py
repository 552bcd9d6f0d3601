"""Find the odd rows in a table, with reasons. A higher score is odder, and 1 is an anomaly."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

_PUBLIC = "oddrow.registry", "oddrow.api", "oddrow.methods.catalogue"

if TYPE_CHECKING:
    from oddrow.api import *  # noqa: F403
    from oddrow.methods.catalogue import *  # noqa: F403
    from oddrow.registry import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        # Loaded on first use, so that `oddrow --help` need not wait for NumPy and Numba.
        if name == "__version__":
            return import_module("importlib.metadata").version("oddrow")
        if not name.startswith("_") and not find_spec(f"oddrow.{name}"):
            for module in map(import_module, _PUBLIC):
                if name in module.__all__:
                    return getattr(module, name)
        if name == "__all__":
            return __dir__()
        raise AttributeError(f"module 'oddrow' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [name for module in map(import_module, _PUBLIC) for name in module.__all__]
