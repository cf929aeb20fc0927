"""What users add to the experiments by config: learners and models."""

import sys
from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from twoslice.errors import InputError, at
from twoslice.inference.exact import check_enumerable
from twoslice.model.network import NO_CLASS, class_is_chain, compile_model
from twoslice_experiments.decoding.trials import paper_model


def load_function(name: str) -> Callable[..., Any]:
    """`module:function`. The module may lie in the working directory."""
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    try:
        function = resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"{name!r} is not a module:function that can be imported: {error}"
        ) from error
    if not callable(function):
        raise InputError(f"{name!r} is not a function")
    return function


def check_case(name: str, file: str | None, steps: int) -> None:
    """The short trials need a model that every method can decode."""
    model = paper_model(name, file)
    network = compile_model(model)
    with at(name):
        if network.target == NO_CLASS or not class_is_chain(network):
            raise InputError("the model needs a class with no parent but its own past")
        evidence = np.where([name in model.observed for name in model.variables], 0, np.nan)
        evidence[network.target] = np.nan
        check_enumerable(network, np.tile(evidence, (steps, 1)), "fewer short.steps")
