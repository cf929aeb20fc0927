"""Base networks: the paper's ten, or a user's file."""

import json
from importlib.resources import files

from twoslice.data.cells import as_text
from twoslice.data.table import Layout, Table, read_table
from twoslice.errors import InputError, at
from twoslice.files import reading
from twoslice.structure.equivalence import arcs_on_cycles
from twoslice.structure.pdag import Pdag

STORED = files("twoslice_experiments") / "networks"
ENDS = ("source", "target")


def stored_networks() -> list[str]:
    return sorted(file.name.removesuffix(".json") for file in STORED.iterdir())


def base_network(name: str, file: str | None = None) -> Pdag:
    """A file is BIF, or a CSV whose columns `source` and `target` list the arcs."""
    if file is None:
        stored = json.loads((STORED / f"{name}.json").read_bytes())
        return _graph(stored["nodes"], stored["arcs"])
    table = None if file.lower().endswith(".bif") else read_table(file, layout=Layout(labels=ENDS))
    with reading(file) as path, at(file):
        arcs, nodes = (_from_table(table), []) if table else _from_bif(path.read_text("utf-8-sig"))
        graph = _graph(sorted({*nodes, *(node for arc in arcs for node in arc)}), arcs)
        if not arcs or arcs_on_cycles(graph):
            raise InputError("a base network needs one arc or more, and no cycle")
        return graph


def _graph(nodes: list[str], arcs: list[tuple[str, str]]) -> Pdag:
    index = {node: position for position, node in enumerate(nodes)}
    return Pdag(len(index), [(index[source], index[target]) for source, target in arcs])


def _from_bif(text: str) -> tuple[list[tuple[str, str]], list[str]]:
    from pgmpy.readwrite import BIFReader

    try:
        reader = BIFReader(string=text)
    except Exception as error:  # pgmpy has no error of its own for a faulty file
        raise InputError(f"not a BIF file: {error}") from error
    return [(source, target) for source, target in reader.variable_edges], reader.variable_names


def _from_table(table: Table) -> list[tuple[str, str]]:
    frame = table.frame.rename(columns=str.lower)
    if [list(frame).count(end) for end in ENDS] != [1, 1]:
        raise InputError("an edge list has the columns source and target")
    arcs = list(zip(*(as_text(frame[end]).str.normalize("NFC") for end in ENDS), strict=True))
    for row, (source, target) in enumerate(arcs):
        if any((source, target)) and len({source, target} - {""}) < 2:
            raise InputError(f"{table.place(row)}: an arc needs two different names")
    return [arc for arc in arcs if any(arc)]
