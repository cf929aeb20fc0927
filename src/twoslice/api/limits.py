"""What `learn` refuses before it starts."""

from twoslice.compute.memory import check_memory, free_memory
from twoslice.data.design import Design
from twoslice.errors import InputError, listing, option
from twoslice.estimate.graphs import LEAST_ROWS
from twoslice.model.model import is_reserved
from twoslice.stats.correlation import matrix_bytes
from twoslice.structure.methods import Learner

MAX_VARIABLES = {"search": 50_000, "pef": 5_000, "pc": 5_000}
MATRICES = {"search": 1.25, "pef": 6, "pc": 3}  # the peak, in correlation matrices
SLICES = 2  # in the design of the transitions
LEAST_RESAMPLED = 20


def memory_needed(method: str, variables: int, rows: int, classes: int = 0) -> float:
    """In bytes: the matrices, and the data with its copy for each slice."""
    columns = SLICES * variables
    by_class = (classes + 3) * 8 * columns**2 * bool(classes)
    return MATRICES[method] * matrix_bytes(columns) + by_class + 3 * 8 * rows * variables


def check_size(method: str, variables: int, rows: int, classes: int = 0) -> None:
    size = f"{variables:,} variables and {rows:,} rows"
    check_memory(size, memory_needed(method, variables, rows, classes))
    if variables > MAX_VARIABLES[method]:
        raise InputError(
            f"there are {size}, and the limit of {method} is {MAX_VARIABLES[method]:,} variables"
        )


def within_memory(learner: Learner, design: Design) -> Learner:
    """With no more threads than there is memory for a resample on each."""
    each = memory_needed(
        learner.method, len(design.names), len(design.rows), len(design.states) - 1
    )
    return learner._replace(threads=max(1, min(learner.threads, int(free_memory() // each))))


def check_design(design: Design, resamples: int) -> None:
    names = [*design.names, *filter(None, [design.class_column])]
    if reserved := [name for name in names if is_reserved(name)]:
        raise InputError(
            f"in a model, the name {listing(reserved)} would have another meaning; "
            f"rename the column, or leave it out with {option('ignore')}"
        )
    count = len(design.labelled().rows)
    least, user = (LEAST_RESAMPLED, option("stability")) if resamples else (LEAST_ROWS, "it")
    if count < least:
        labelled = " with a label on the second" if design.class_column else ""
        raise InputError(
            f"{user} takes {least} or more pairs of consecutive steps{labelled}, "
            f"and there are {count}"
        )
