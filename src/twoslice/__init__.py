"""Structure learning and MAP decoding for large dynamic Bayesian networks.

The names in `__all__` are the public interface; the subpackages are internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from twoslice.errors import InputError, ResultWarning

if TYPE_CHECKING:
    from twoslice.api.decode import Decoded, decode
    from twoslice.api.effects import effects
    from twoslice.api.fit import Fitted, fit
    from twoslice.api.forecast import Forecast, forecast
    from twoslice.api.learn import Learned, learn
    from twoslice.api.monitor import Monitored, monitor
    from twoslice.api.online import OnlineDecoder
    from twoslice.api.online_monitor import OnlineMonitor
    from twoslice.api.score_path import score_path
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
    "Decoded": "api.decode",
    "decode": "api.decode",
    "effects": "api.effects",
    "Fitted": "api.fit",
    "fit": "api.fit",
    "Forecast": "api.forecast",
    "forecast": "api.forecast",
    "OnlineDecoder": "api.online",
    "Monitored": "api.monitor",
    "monitor": "api.monitor",
    "OnlineMonitor": "api.online_monitor",
    "score_path": "api.score_path",
    "Learned": "api.learn",
    "learn": "api.learn",
    "Model": "model.model",
    "load_model": "model.file",
    "simulate": "api.simulate",
    "from_pgmpy": "exchange",
    "to_networkx": "exchange",
    "to_pgmpy": "exchange",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'twoslice' has no attribute {name!r}")
    return getattr(import_module(f"twoslice.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
