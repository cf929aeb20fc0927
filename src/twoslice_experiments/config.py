"""The workflow's config. `config/paper.yaml` explains each key."""

from collections.abc import Collection, Mapping
from functools import partial
from itertools import product
from typing import Annotated, Any, Self, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from twoslice.errors import InputError, check_distinct, nearest
from twoslice_experiments.benchmarks.adapters import LEARNERS
from twoslice_experiments.benchmarks.categorical_ours import OURS
from twoslice_experiments.benchmarks.categorical_peers import PEERS
from twoslice_experiments.benchmarks.mechanisms import NOISES, SMALL_SYSTEMS
from twoslice_experiments.benchmarks.pcmci import TESTS
from twoslice_experiments.benchmarks.violations import DISTORTIONS, VIOLATIONS
from twoslice_experiments.decoding.trials import PAPER_MODELS
from twoslice_experiments.plugins import check_case, load_function
from twoslice_experiments.structure.bases import base_network, stored_networks
from twoslice_experiments.structure.conditions import CONDITIONS
from twoslice_experiments.structure.mixed import CATEGORICAL_SHARE

BUILT_IN = ("pc-plain", "pef", "pef-literal", "pc-plain-max-p", "pef-max-p", "pc", "search")
Item = TypeVar("Item")


def _distinct(items: list[Item]) -> list[Item]:
    check_distinct("has", [item.steps if isinstance(item, Length) else item for item in items])
    return items


def _from_one(counts: list[int]) -> list[int]:
    if 1 not in counts:
        raise InputError("must include 1, which the others are compared with")
    return sorted(counts)


def _check_known(kind: str, name: str, known: Collection[str]) -> str:
    if name not in known:
        raise InputError(f"no {kind} is named {name!r}; {nearest(name, known)}")
    return name


Count = Annotated[int, Field(ge=1, strict=True)]
Name = Annotated[str, Field(pattern=r"^[A-Za-z][\w-]*$")]
Level = Annotated[float, Field(gt=0, lt=1)]
Grid = Annotated[list[Item], Field(min_length=1), AfterValidator(_distinct)]
Groups = Annotated[Grid[Annotated[Count, Field(le=12)]], AfterValidator(_from_one)]
Threads = Annotated[Grid[Count], AfterValidator(_from_one)]
# Whole, as it names a file. No run could spend more.
Tests = Annotated[float, Field(ge=1), AfterValidator(lambda tests: float(int(min(tests, 1e18))))]
Stored = Annotated[
    str, AfterValidator(lambda name: _check_known("network", name, stored_networks()))
]
Peer = Annotated[str, AfterValidator(lambda name: _check_known("learner", name, LEARNERS))]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, protected_namespaces=())


class Longer(_Section):
    network: Name
    seeds: list[Annotated[int, Field(ge=0)]] | None = None
    max_tests: Tests


class StructureSpeed(_Section):
    networks: Grid[Stored]
    threads: Threads
    repetitions: Count


class Ordinary(_Section):
    networks: Grid[Stored]
    variables: Grid[Count]
    seeds: Count
    seconds: Count


class Structure(_Section):
    networks: Grid[Name]
    network_files: dict[Name, str]
    learners: dict[Name, str]
    seeds: Count
    variables: Count
    sequences: Annotated[Count, Field(ge=10)]
    steps: Annotated[Count, Field(ge=2)]
    alpha: Level
    fusion_alpha: Level
    alpha_with_time: Level
    max_tests: Tests
    longer: list[Longer]
    threads: Count
    speed: StructureSpeed
    ordinary: Ordinary

    @property
    def all_networks(self) -> list[str]:
        return list(dict.fromkeys([*self.networks, *self.network_files]))

    @model_validator(mode="after")
    def _can_be_loaded(self) -> Self:
        known = [*stored_networks(), *self.network_files]
        for name in [*self.networks, *(entry.network for entry in self.longer)]:
            _check_known("network", name, known)
        check_distinct("the networks have the name", known)
        check_distinct("the learners have the name", [*BUILT_IN, *self.learners])
        for name, file in self.network_files.items():
            base_network(name, file)
        for function in self.learners.values():
            load_function(function)
        return self


class Short(_Section):
    steps: dict[Name, Annotated[Count, Field(ge=3)]]  # at least one 3-tuple
    samples: Count
    repetitions: Count


class Length(_Section):
    steps: Annotated[Count, Field(ge=3)]
    samples: Count


class Long(_Section):
    lengths: Grid[Length]
    repetitions: Count
    iterative_below: Count


class Speed(_Section):
    groups: Groups
    threads: Threads
    repetitions: Count


class Decoding(_Section):
    groups: Annotated[Groups, Field(min_length=2)]
    short: Short
    long: Long
    speed: Speed
    model_files: dict[Name, str]

    @property
    def models(self) -> list[str]:
        return [*PAPER_MODELS, *self.model_files]

    @model_validator(mode="after")
    def _can_be_decoded(self) -> Self:
        check_distinct("the models have the name", self.models)
        for name in self.short.steps.keys() ^ set(self.models):
            raise InputError(f"{name!r} needs both a model and an entry in short.steps")
        for name, steps in self.short.steps.items():
            check_case(name, self.model_files.get(name), steps)
        return self


class Peers(_Section):
    network: Stored
    variables: Grid[Count]
    learners: Grid[Peer]
    seconds: Count


class Distortions(_Section):
    kinds: Grid[Annotated[str, AfterValidator(partial(_check_known, "kind", known=DISTORTIONS))]]
    variables: Annotated[Count, Field(ge=5)]
    steps: Annotated[Count, Field(ge=100)]
    seeds: Count


class Robustness(_Section):
    variables: Annotated[Count, Field(ge=20)]
    seeds: Count
    conditions: Grid[
        Annotated[str, AfterValidator(partial(_check_known, "condition", known=CONDITIONS))]
    ]
    violations: list[
        Annotated[str, AfterValidator(partial(_check_known, "violation", known=VIOLATIONS))]
    ]
    steps: Annotated[Count, Field(ge=100)]
    networks: Annotated[list[Stored], Field(min_length=1)]
    distortions: Distortions
    seconds: Count


class Scaling(_Section):
    network: Stored
    variables: Grid[Count]
    threads_at: Count
    threads: Threads
    repetitions: Count


class Wide(_Section):
    network: Stored
    variables: Grid[Count]
    transitions: Count
    threads: Count


class BaseLearners(_Section):
    networks: Grid[Stored]
    variables: Count
    seeds: Count


class BeamSpeed(_Section):
    samples: Count
    repetitions: Count
    steps: Annotated[Count, Field(ge=100)]


class Shapes(_Section):
    steps: Annotated[Count, Field(ge=100)]
    gap: Count
    repetitions: Count


class WordTables(_Section):
    networks: Grid[Stored]
    variables: Count


class Speeds(_Section):
    networks: Grid[Stored]
    words: WordTables
    public: bool
    panel: tuple[Count, Count, Count]
    small: tuple[Count, Count]
    large: tuple[Count, Count]
    costly: tuple[Count, Count]
    repetitions: Count
    jobs: Grid[str]
    first_calls: Grid[str]


class EffectBands(_Section):
    rows: Grid[Annotated[Count, Field(ge=30)]]
    simulations: Count


class Monitoring(_Section):
    variables: Count
    trials: Count
    effects: EffectBands


class Unlabelled(_Section):
    variables: Grid[Annotated[Count, Field(ge=2)]]
    rows: Annotated[Count, Field(ge=100)]
    seeds: Count
    single_seeds: Count
    hmm_steps: Annotated[Count, Field(ge=100)]


class CategoricalTrial(_Section):
    variables: Count
    learners: Grid[
        Annotated[str, AfterValidator(partial(_check_known, "learner", known=OURS | PEERS))]
    ]
    networks: Grid[Stored]
    kinds: Grid[
        Annotated[str, AfterValidator(partial(_check_known, "kind", known=CATEGORICAL_SHARE))]
    ] = list(CATEGORICAL_SHARE)
    seconds: Count = 60


class CategoricalTables(_Section):
    seeds: Count
    trials: Annotated[list[CategoricalTrial], Field(min_length=1)]

    @property
    def learners(self) -> list[str]:
        return list(dict.fromkeys(name for trial in self.trials for name in trial.learners))

    @model_validator(mode="after")
    def _each_runs_once(self) -> Self:
        runs = [
            f"{learner} on {kind} {network} at {trial.variables}"
            for trial in self.trials
            for learner, kind, network in product(trial.learners, trial.kinds, trial.networks)
        ]
        check_distinct("the trials have", runs)
        return self


def _among(kind: str, *known: str) -> AfterValidator:
    return AfterValidator(
        lambda names: _distinct([_check_known(kind, each, known) for each in names])
    )


class CurveSize(_Section):
    variables: Count
    networks: Grid[Stored]


class SmallSystem(_Section):
    kind: Annotated[str, AfterValidator(partial(_check_known, "kind", known=SMALL_SYSTEMS))]
    variables: Annotated[Count, Field(ge=3)]
    rows: Annotated[Count, Field(ge=50)]
    seed: Annotated[int, Field(ge=0)] = 0
    tests: Annotated[list[str], _among("test", *TESTS)] = list(TESTS)

    @property
    def keywords(self) -> dict[str, Any]:
        """Those of `small_system`."""
        return self.model_dump(exclude={"tests"})


class Curves(_Section):
    rows: Annotated[Count, Field(ge=100)]
    sizes: list[CurveSize]
    linear: Annotated[list[str], _among("noise", *NOISES)]
    lorenz96: Annotated[list[Name], AfterValidator(_distinct)]
    systems: Annotated[list[SmallSystem], Field(min_length=1)]
    seconds: Count

    @property
    def tests(self) -> list[str]:
        return [test for test in TESTS if any(test in system.tests for system in self.systems)]

    @model_validator(mode="after")
    def _each_runs_once(self) -> Self:
        check_distinct("the sizes have", [size.variables for size in self.sizes])
        check_distinct("the systems have", [str(system.keywords) for system in self.systems])
        return self


class RealData(_Section):
    folder: str | None
    address: Annotated[str, Field(pattern=r"^https?://")] | None
    finance: Annotated[list[Annotated[str, Field(pattern=r"^\d+_\w+$")]], AfterValidator(_distinct)]
    netsim: Annotated[list[Count], AfterValidator(_distinct)]
    networks: Grid[Annotated[str, Field(pattern=r"^\d+_\d+$")]]
    rivers: bool
    mocap6: bool
    tennessee_eastman: Annotated[list[Annotated[Count, Field(le=21)]], AfterValidator(_distinct)]
    skab: Annotated[list[Annotated[int, Field(ge=0)]], AfterValidator(_distinct)]
    forecasting: Annotated[list[str], _among("series", "ETTh1", "exchange_rate", "bikes")]
    statsmodels: Annotated[list[str], _among("series", "co2", "elnino", "sunspots")]
    fred_md: bool
    servers: Annotated[list[Name], AfterValidator(_distinct)]
    activities: Annotated[
        list[Annotated[str, Field(pattern=r"^\d+_\d+$")]], AfterValidator(_distinct)
    ]
    resamples: Count
    seconds: Count

    @property
    def cases(self) -> dict[str, list[str]]:
        """By benchmark, for those that have any."""
        cases = {
            "finance": self.finance,
            "netsim": [str(number) for number in self.netsim],
            "dream4": self.networks,
            "rivers": ["danube"] * self.rivers,
            "occupancy": ["office"],
            "mocap6": ["exercise"] * self.mocap6,
            "tennessee-eastman": [f"{fault:02}" for fault in self.tennessee_eastman],
            "skab": [str(number) for number in self.skab],
            "forecasting": self.forecasting,
            "statsmodels": self.statsmodels,
            "fred-md": ["economy"] * self.fred_md,
            "servers": self.servers,
            "activities": self.activities,
        }
        return {benchmark: names for benchmark, names in cases.items() if names}


class Benchmarks(_Section):
    peers: Peers
    robustness: Robustness
    scaling: Scaling
    wide: Wide
    base_learners: BaseLearners
    beam_speed: BeamSpeed
    shapes: Shapes
    speed: Speeds
    monitoring: Monitoring
    unlabelled: Unlabelled
    categorical: CategoricalTables
    curves: Curves
    real_data: RealData

    @property
    def public_cases(self) -> dict[str, list[str]]:
        """The names in each set of public data. Lorenz-96 belongs to the target `curves`."""
        return self.real_data.cases | (
            {"lorenz96": self.curves.lorenz96} if self.curves.lorenz96 else {}
        )


def _not_reference(name: str) -> str:
    if name == "reference":
        raise InputError("results/reference/ holds the published copy; choose another name")
    return name


class Config(_Section):
    name: Annotated[str, Field(pattern=r"^\w[\w.-]*$"), AfterValidator(_not_reference)]
    speedup_files: list[str]
    structure: Structure
    decoding: Decoding
    benchmarks: Benchmarks


def check_config(config: Mapping[str, Any]) -> Config:
    try:
        return Config.model_validate(config)
    except ValidationError as error:
        faults = (
            f"{'.'.join(map(str, fault['loc']))}: "
            + ("unknown key" if fault["type"] == "extra_forbidden" else fault["msg"])
            for fault in error.errors()
        )
        raise InputError(f"config: {'; '.join(faults)}".replace("Value error, ", "")) from None
