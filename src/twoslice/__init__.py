"""Structure learning and MAP decoding for large dynamic Bayesian networks.

The names in `__all__` are the public interface; the subpackages are internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from twoslice.errors import InputError, ResultWarning

if TYPE_CHECKING:
    from twoslice.api.decode import Decoded, OnlineDecoder, decode, score_path
    from twoslice.api.fit import Fitted, fit
    from twoslice.api.forecast import Forecast, effects, forecast
    from twoslice.api.learn import Learned, learn
    from twoslice.api.monitor import Monitored, OnlineMonitor, monitor
    from twoslice.api.simulate import simulate
    from twoslice.exchange import from_pgmpy, to_networkx, to_pgmpy
    from twoslice.model.file import load_model
    from twoslice.model.model import Model

__all__ = [
    "Decoded",
    "Fitted",
    "Forecast",
    "InputError",
    "Learned",
    "Model",
    "Monitored",
    "OnlineDecoder",
    "OnlineMonitor",
    "ResultWarning",
    "decode",
    "effects",
    "fit",
    "forecast",
    "from_pgmpy",
    "learn",
    "load_model",
    "monitor",
    "score_path",
    "simulate",
    "to_networkx",
    "to_pgmpy",
]

# Imported on first use, so that `twoslice --help` waits for neither numba nor pandas.
_HOMES = {
    "api.decode": ("Decoded", "OnlineDecoder", "decode", "score_path"),
    "api.fit": ("Fitted", "fit"),
    "api.forecast": ("Forecast", "effects", "forecast"),
    "api.learn": ("Learned", "learn"),
    "api.monitor": ("Monitored", "OnlineMonitor", "monitor"),
    "api.simulate": ("simulate",),
    "exchange": ("from_pgmpy", "to_networkx", "to_pgmpy"),
    "model.file": ("load_model",),
    "model.model": ("Model",),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"twoslice.{home}"), name)
    raise AttributeError(f"module 'twoslice' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
