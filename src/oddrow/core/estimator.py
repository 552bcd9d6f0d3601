"""scikit-learn's estimator protocol, without importing it: that takes longer than a small scan."""

from copy import deepcopy
from dataclasses import dataclass, fields
from typing import Any, Self, dataclass_transform

from oddrow.messages import InputError, suggestion


@dataclass_transform(kw_only_default=True, eq_default=False)
class Estimator:
    """A subclass's annotated attributes are its keyword parameters."""

    def __init_subclass__(cls) -> None:
        dataclass(kw_only=True, eq=False, repr=False)(cls)

    def _defaults(self: Any) -> dict[str, Any]:
        return dict(sorted((field.name, field.default) for field in fields(self)))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._defaults()}

    def set_params(self, **parameters: Any) -> Self:
        for name in parameters.keys() - (known := self._defaults()):
            hint = suggestion(name, known)
            raise InputError(f"{type(self).__name__} has no parameter {name!r}; {hint}")
        vars(self).update(parameters)
        return self

    def unfitted(self) -> Self:
        """A new one with the same parameters."""
        return type(self)(**deepcopy(self.get_params(deep=False)))

    def __repr__(self) -> str:
        given = ((name, repr(getattr(self, name)), v) for name, v in self._defaults().items())
        changed = (f"{name}={text}" for name, text, default in given if text != repr(default))
        return f"{type(self).__name__}({', '.join(changed)})"
