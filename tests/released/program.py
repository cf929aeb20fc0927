"""A user's program, written against release 0.1.0 with its public names alone.

Each part runs in an empty folder, and yields its results by name.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import warnings
from importlib.metadata import entry_points
from pathlib import Path

import pandas as pd

import twoslice

INPUTS = Path(__file__).parent / "inputs"
CLONE = Path(__file__).parents[2]
KEYS = {"sequence": "run", "time": "step", "ignore": ["note"]}
KEY_FLAGS = "--sequence run --time step --ignore note"
EDGE = ["source", "target", "lag"]


def table(name):
    return pd.read_csv(INPUTS / f"{name}.csv")


def model(name):
    return twoslice.load_model(INPUTS / "models" / f"{name}.yaml")


def described(model):
    names = ["class_variable", "observed", "continuous", "variables"]
    return {name: getattr(model, name) for name in names} | {"states": [*model.discrete.items()]}


def links(edges):
    """Without the weights, where a better estimate of them is no break."""
    return edges[["graph", *EDGE, "oriented"]]


def transition(edges):
    """`pef` leaves the initial graph of these data unoriented, so its directions are a tie."""
    return edges[edges.graph == "transition"]


def tables_of(name, decoded):
    yield f"{name}_steps", decoded.steps
    yield f"{name}_sequences", decoded.sequences
    yield f"{name}_accuracy", decoded.accuracy


def names():
    yield "all", {name: name in dir(twoslice) for name in twoslice.__all__}
    learned = twoslice.learn(table("river"), **KEYS)
    yield "is_learned", isinstance(learned, twoslice.Learned)
    yield "is_model", isinstance(learned.model, twoslice.Model)
    decoded = twoslice.decode(learned.model, table("river"), **KEYS)
    yield "is_decoded", isinstance(decoded, twoslice.Decoded)
    try:
        twoslice.load_model("absent.yaml")
    except twoslice.InputError as error:
        yield "is_value_error", isinstance(error, ValueError)
    with warnings.catch_warnings(record=True, action="always") as caught:
        yield "complete", twoslice.learn(table("river"), method="pc", max_tests=1, **KEYS).complete
    yield "warned", any(issubclass(each.category, twoslice.ResultWarning) for each in caught)
    yield "is_user_warning", issubclass(twoslice.ResultWarning, UserWarning)


def learning():
    learned = twoslice.learn(data=INPUTS / "river.csv", threads=1, seed=1, **KEYS)
    yield "edges", learned.edges
    yield "candidates", learned.candidates.sort_values(EDGE)  # as scores can tie
    yield "best_first", learned.candidates.score.is_monotonic_decreasing
    yield "model", learned.model
    yield "described", described(learned.model)
    yield "facts", [learned.transitions, learned.accuracy, learned.complete, bool(learned.summary)]

    river = table("river")
    for name, options in {
        "pc": {"method": "pc", "alpha": 1e-5, "max_tests": 1e6},
        "pef": {"method": "pef", "alpha": 0.01, "fusion_alpha": 1e-5, "base_learner": "pc"},
        "pef_search": {"method": "pef", "base_learner": "search"},
        "rules_file": {"method": "search", "knowledge": INPUTS / "rules.csv"},
        "rules_table": {"knowledge": table("rules")},
    }.items():
        yield name, transition(twoslice.learn(river, **options, **KEYS).edges)

    ranked = twoslice.learn(river, stability=5, **KEYS).candidates
    yield "stable", ranked[ranked.stability > 0.9][EDGE].sort_values(EDGE)
    holes = river.assign(rain=river.rain.mask(river.index % 23 == 7))
    yield "empty_cells", links(twoslice.learn(holes, **KEYS).edges)
    array = river.iloc[:, 3:].to_numpy().reshape(river.run.nunique(), river.step.nunique(), -1)
    yield "array", twoslice.learn(array).edges


def classes():
    learned = twoslice.learn(table("machine"), class_column="state", ignore="note")
    yield "edges", links(learned.edges)
    yield "described", described(learned.model)
    yield "accurate", learned.accuracy > 0.95


def timestamps():
    """Wherever `timestamp` is a variable and not the time."""
    clock = table("clock")
    untimed = clock.drop(columns="time")
    for name, data in {
        "beside_time": clock,
        "unordered": untimed.assign(timestamp=clock.timestamp[clock.time * 37 % len(clock)].values),
        "reading": untimed.assign(timestamp=clock.timestamp.diff().fillna(60)),
    }.items():
        learned = twoslice.learn(data)
        yield f"{name}_edges", links(learned.edges)
        yield f"{name}_described", described(learned.model)

    stored, rising = model("clock"), untimed.head(12)
    yield from tables_of("rising", twoslice.decode(stored, rising))
    yield from tables_of("falling", twoslice.decode(stored, rising[::-1].reset_index(drop=True)))
    yield "score", twoslice.score_path(stored, rising, ["slow"] * len(rising))


def stored_models():
    for path in sorted(INPUTS.glob("models/*.yaml")):
        name, stored = path.stem, twoslice.load_model(path=path)
        stored.save(path="saved.yaml")
        yield name, twoslice.load_model("saved.yaml")
        yield f"{name}_described", described(stored)
        yield f"{name}_drawn", twoslice.simulate(stored, 6, 2, seed=3)
        drawn = twoslice.simulate(model=stored, length=10, sequences=1)
        drawn.loc[8:, list(stored.observed)] = None  # a forecast
        yield from tables_of(name, twoslice.decode(stored, drawn))


def decoding():
    pump, readings = model("pump"), table("pump")
    for name, options in {
        "beam": {"method": "beam", "effort": 2, "threads": 1},
        "online": {"online": True},
        "known_labels": {"known_labels": True},
        "exact": {"method": "exact"},
        "grouped": {"method": "grouped"},
        "grouped_is": {"method": "grouped", "belief": "is", "group": 3, "samples": 500, "seed": 1},
        "grouped_vmp": {"method": "grouped", "belief": "vmp"},
        "grouped_exact": {"method": "grouped", "belief": "exact", "group": 1},
        "iterative_is": {"method": "iterative", "samples": 500},
        "iterative_vmp": {"method": "iterative", "belief": "vmp"},
        "iterative_exact": {"method": "iterative", "belief": "exact"},
    }.items():
        yield from tables_of(name, twoslice.decode(model=pump, data=readings, **options, **KEYS))

    one = readings[readings.run == "a"]
    labels = ["fine", "fine", None, "worn", "worn"]
    yield "score", twoslice.score_path(pump, one, labels, **KEYS)
    named = {"model": pump, "one_sequence": one, "labels": ["worn"] * len(one), "effort": 2}
    yield "score_by_name", twoslice.score_path(**named, **KEYS)

    rows = [*one[["state", *pump.observed]].to_dict("records"), {}]
    plain = twoslice.OnlineDecoder(pump)
    yield "stepped", [plain.step(row) for row in rows]
    labelled = twoslice.OnlineDecoder(model=pump, effort=2, known_labels=True)
    yield "stepped_with_labels", [labelled.step(readings=row) for row in rows]


def command(line):
    """The exit status. It runs in this process, since starting Python each time is slow."""
    (script,) = entry_points(group="console_scripts", name="twoslice")
    before, sys.argv = sys.argv, shlex.split(line)
    try:
        return script.load()() or 0
    except SystemExit as stop:
        return stop.code or 0
    finally:
        sys.argv = before


def run(line):
    if status := command(line):
        raise RuntimeError(f"exit status {status} from: {line}")


def written(path):
    """As text, so that the spelling of cells such as `true` counts too."""
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def files_in(folder):
    return {path.name: path.stat().st_size > 0 for path in sorted(Path(folder).iterdir())}


def commands():
    shutil.copytree(INPUTS, ".", dirs_exist_ok=True)
    for flags in ("--version", "-h", "--help", "learn -h", "decode -h", "simulate --help"):
        run(f"twoslice {flags}")

    for name, flags in {
        "search": "--knowledge rules.csv --stability 3 --threads 1 --seed 1",
        "pef": "--method pef --alpha 0.01 --fusion-alpha 1e-5 --base-learner pc --max-tests 1e6",
    }.items():
        run(f"twoslice learn river.csv --out {name} {flags} {KEY_FLAGS}")
        yield f"{name}_edges", transition(written(f"{name}/edges.csv"))
        yield f"{name}_candidates", written(f"{name}/candidates.csv").head(0)
    yield "search_model", twoslice.load_model("search/model.yaml")
    run("twoslice learn machine.csv --out class --class state --ignore note --ignore flow")
    yield "class_edges", links(written("class/edges.csv"))
    yield "learn_files", files_in("class")

    for name, flags in {
        "beam": "--effort 2 --online --known-labels --threads 1",
        "grouped": "--method grouped --belief is --group 3 --samples 500 --seed 1",
    }.items():
        run(f"twoslice decode models/pump.yaml pump.csv --out {name} {flags} {KEY_FLAGS}")
        yield f"{name}_steps", written(f"{name}/steps.csv")
        yield f"{name}_sequences", written(f"{name}/sequences.csv")
    yield "decode_files", files_in("beam")

    for name in ("drawn.csv", "drawn.tsv", "drawn.parquet"):
        run(f"twoslice simulate models/pump.yaml --length 4 --sequences 2 --seed 1 --out {name}")
        yield f"read_{name}", twoslice.decode(model("pump"), name).sequences
    yield "drawn_csv", written("drawn.csv")
    yield "drawn_tsv", pd.read_csv("drawn.tsv", sep="\t")
    yield "drawn_parquet", pd.read_parquet("drawn.parquet")

    yield "no_answer", command("twoslice decode models/pump.yaml impossible.csv --out part")
    answered = written("part/sequences.csv")
    yield "answered", answered.assign(status=answered.status == "ok")  # a cause may be reworded
    yield "bad_input", command("twoslice learn absent.csv --out none")
    yield "bad_usage", command("twoslice learn river.csv")


def readme():
    """The files of the clone that the release's manual names."""
    for folder in ("examples", "src"):
        Path(folder).symlink_to(CLONE / folder)
    configs = [f"config/{name}.yaml" for name in ("paper", "quick", "smoke")]
    profiles = [f"workflow/profiles/{name}/config.yaml" for name in ("cores32", "cores96", "slurm")]
    yield "files", {path: (CLONE / path).is_file() for path in configs + profiles}
    run("twoslice learn examples/macrodata.csv --out out")
    yield "macrodata", described(twoslice.load_model("out/model.yaml"))
    for name in ("season", "finances"):
        path = f"src/twoslice/experiments/models/{name}.yaml"
        run(f"twoslice simulate {path} --length 24 --out {name}.csv")
        run(f"twoslice decode {path} {name}.csv --out out")
        yield name, (stored := twoslice.load_model(path))
        yield f"{name}_drawn", written(f"{name}.csv")
        # Paths can tie here, so only their probabilities count.
        yield f"{name}_steps", written("out/steps.csv").assign(**{stored.class_variable: ""})
        yield f"{name}_sequences", written("out/sequences.csv")


def with_networkx():
    learned = twoslice.learn(table("river"), **KEYS)
    for name, graph in {
        "transition": twoslice.to_networkx(learned),
        "initial": twoslice.to_networkx(learned, "initial"),
        "by_name": twoslice.to_networkx(learned=learned, graph="transition"),
    }.items():
        yield name, {"nodes": sorted(graph), "edges": sorted(graph.edges(data=True))}


def with_pgmpy():
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.models import DynamicBayesianNetwork

    rain, later, umbrella = ("rain", 0), ("rain", 1), ("umbrella", 0)
    network = DynamicBayesianNetwork([(rain, umbrella), (rain, later)])
    network.add_cpds(
        TabularCPD(rain, 2, [[0.6], [0.4]]),
        TabularCPD(later, 2, [[0.7, 0.2], [0.3, 0.8]], [rain], [2]),
        TabularCPD(umbrella, 2, [[0.8, 0.1], [0.2, 0.9]], [rain], [2]),
    )
    yield "from", (discrete := twoslice.from_pgmpy(network, "rain", ["umbrella"]))
    named = {"network": network, "class_variable": "rain", "observed": ["umbrella"]}
    yield "from_by_name", twoslice.from_pgmpy(**named)
    yield "from_plain", twoslice.from_pgmpy(network)

    tables = twoslice.to_pgmpy(discrete, 2).get_cpds()
    yield "discrete", {each.variable: each.get_values().tolist() for each in tables}
    lines = twoslice.to_pgmpy(model=model("river"), steps=2).get_cpds()
    yield "gaussian", {each.variable: [each.evidence, *each.beta, each.std] for each in lines}
    yield from base_learner("pgmpy-hill-climbing")


def with_causallearn():
    yield from base_learner("causal-learn-pc")
    yield from base_learner("causal-learn-ges")


def base_learner(name):
    learned = twoslice.learn(table("river"), method="pef", base_learner=name, **KEYS)
    yield name, links(transition(learned.edges))


def with_snakemake():
    """A dry run beside links to the clone, so that it shares no results or state with others."""
    shutil.copytree(INPUTS / "workflow", ".", dirs_exist_ok=True)
    shutil.copy(INPUTS / "models" / "pump.yaml", ".")
    for name in ("Snakefile", "config", "envs", "profiles", "scripts", "src", "workflow"):
        Path(name).symlink_to(CLONE / name)
    targets = "all benchmarks peers robustness scaling beam_speed real_data"
    flags = "--dry-run --cores 1 --configfile mine.yaml --resources real_cores=1 mem_mb=8000"
    plan = subprocess.check_output(
        [sys.executable, "-B", "-m", "snakemake", *targets.split(), *flags.split()],
        env=os.environ | {"XDG_CACHE_HOME": str(Path(".cache").absolute())},
        text=True,
    )
    outputs = re.findall(r"results/mine/((?:tables/|figures/)?\w+\.\w+)", plan)
    yield "outputs", dict.fromkeys(sorted(outputs), True)
    yield "own", {name: name in plan for name in ("plant", "lasso", "pump")}


PARTS = [
    names,
    learning,
    classes,
    timestamps,
    stored_models,
    decoding,
    commands,
    readme,
    with_networkx,
    with_pgmpy,
    with_causallearn,
    with_snakemake,
]
