"""Find the odd rows in a table, with reasons. A higher score is odder, and 1 is an anomaly."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from oddrow.api import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        # Loaded on first use, so that `oddrow --help` need not wait for NumPy and Numba.
        if name == "__version__":
            return import_module("importlib.metadata").version("oddrow")
        functions = "compare", "load", "scan", "score", "score_batches"
        if name[:1].isupper() or name in ("__all__", *functions):
            api = import_module("oddrow.api")
            if hasattr(api, name):
                return getattr(api, name)
        raise AttributeError(f"module 'oddrow' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __getattr__("__all__")
