"""What `learn` refuses before it starts."""

from twoslice.compute.memory import check_memory
from twoslice.data.transitions import Transitions
from twoslice.errors import InputError, listing, option
from twoslice.model.model import is_reserved
from twoslice.stats.correlation import matrix_bytes

MAX_VARIABLES = {"search": 50_000, "pef": 5_000, "pc": 5_000}
MATRICES = {"search": 1.25, "pef": 6, "pc": 3}  # the peak, in correlation matrices
LEAST_ROWS = 5
LEAST_RESAMPLED = 20


def memory_needed(method: str, variables: int, rows: int, classes: int = 0) -> float:
    """In bytes: the matrices, and the data with its copy for each slice."""
    by_class = (classes + 3) * 8 * (2 * variables) ** 2 * bool(classes)
    return MATRICES[method] * matrix_bytes(2 * variables) + by_class + 3 * 8 * rows * variables


def check_size(method: str, variables: int, rows: int, classes: int = 0) -> None:
    size = f"{variables:,} variables and {rows:,} rows"
    check_memory(size, memory_needed(method, variables, rows, classes))
    if variables > MAX_VARIABLES[method]:
        raise InputError(
            f"there are {size}, and the limit of {method} is {MAX_VARIABLES[method]:,} variables"
        )


def check_steps(steps: Transitions, resamples: int) -> None:
    names = [*steps.names, *([steps.labels.column] if steps.labels else [])]
    if reserved := [name for name in names if is_reserved(name)]:
        raise InputError(
            f"in a model, the name {listing(reserved)} would have another meaning; "
            f"rename the column, or leave it out with {option('ignore')}"
        )
    count = len(steps.labelled(steps.later))
    least, user = (LEAST_RESAMPLED, option("stability")) if resamples else (LEAST_ROWS, "it")
    if count < least:
        labelled = " with a label on the second" if steps.labels else ""
        raise InputError(
            f"{user} takes {least} or more pairs of consecutive steps{labelled}, "
            f"and there are {count}"
        )
