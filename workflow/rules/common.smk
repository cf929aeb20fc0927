# Functions that give rules their inputs and parameters.

from contextlib import contextmanager


@contextmanager
def plain_errors():
    try:
        yield
    except InputError as error:
        raise WorkflowError(str(error)) from None


def samples_for_length(wildcards):
    return SAMPLES[int(wildcards.steps)]


def short_steps(wildcards):
    return DECODING.short.steps[wildcards.model]


def model_file(wildcards):
    return DECODING.model_files.get(wildcards.model, [])


def network_file(wildcards):
    return STRUCTURE.network_files.get(wildcards.network, [])


def long_trials(wildcards):
    iterative = [("iterative", 1)] * (int(wildcards.steps) < DECODING.long.iterative_below)
    for belief in ("is", "vmp"):
        for method, group in [*iterative, *(("grouped", size) for size in DECODING.groups)]:
            yield rules.decode_long.output[0].format(
                method=method, belief=belief, group=group, **wildcards
            )


def structure_digest(network):
    """Of all that a trial depends on, but for its seed and budgets."""
    settings = STRUCTURE.model_dump(include={*SAMPLE, *LEVELS}) | {"threads": STRUCTURE_THREADS}
    return settings_hash([settings, TRIAL_CODE["structure"]], STRUCTURE.network_files.get(network))


def structure_minutes(wildcards, threads):
    return Budgets(float(wildcards.paper), float(wildcards.others)).minutes(threads)


def structure_trials():
    """Under another budget, only the trials whose result it would change run again."""
    for network in NETWORKS:
        for seed in range(STRUCTURE.seeds):
            folder = f"{OUT}/trials/structure/network={network}/seed={seed}"
            budgets = budgets_for(network, seed, STRUCTURE)
            yield trial_file(folder, budgets, structure_digest(network))
    learners = ["search", *STRUCTURE.learners]
    yield from expand(rules.learn_with.output, learner=learners, network=NETWORKS)


def trials_of(topic):
    if topic == "structure":
        return list(structure_trials())
    if topic == "real":
        return list(real_trials())
    if topic == "curves":
        return list(curve_trials())
    if topic in SPEED_CASES:
        return expand(rules.time_speed.output, case=SPEED_CASES[topic])
    if topic in CASES:
        chosen = rules.run_benchmark_alone if topic in ALONE else rules.run_benchmark
        return expand(chosen.output, topic=topic, case=CASES[topic])
    series, lengths = STRUCTURE.ordinary, sorted(SAMPLES)
    return {
        "ordinary": expand(
            rules.learn_with_ordinary_base.output, network=series.networks, seed=range(series.seeds)
        ),
        "decoding": expand(rules.score_short.output, model=MODELS)
        + expand(rules.score_long.output, model=MODELS, steps=lengths),
        "softening": list(rules.soften_season.output),
        "speedup": expand(rules.time_decoding.output, steps=lengths)
        + expand(rules.time_structure.output, network=STRUCTURE.speed.networks),
    }[topic]


def topic_trials(wildcards):
    return trials_of(wildcards.topic)


def machine_files(wildcards):
    return MACHINE_FILES if wildcards.topic == "speedup" else []


def target_of(wildcards):
    return wildcards.get("target", "all")


def target_trials(wildcards):
    topics = TARGETS[target_of(wildcards)]
    trials = [file for topic in topics for file in trials_of(topic)]
    return [*trials, *MACHINE_FILES] if "speedup" in topics else trials


def target_settings(wildcards):
    if (target := target_of(wildcards)) == "all":
        papers = {"structure": True, "decoding": True, "benchmarks": {"base_learners"}}
        return SETTINGS.model_dump(include=papers)
    if target == "speed":
        return {"benchmarks": BENCHMARKS.model_dump(include=SPEED_SECTIONS, mode="json")}
    # Where the data lie is no setting, and names the user's own folders.
    return {"benchmarks": {target: getattr(BENCHMARKS, target).model_dump(exclude={"folder"})}}


def learner_code(wildcards):
    """A user's learner runs again when its file changes."""
    name = STRUCTURE.learners.get(wildcards.learner)
    return name and (name, function_hash(load_function(name)))


def topic_of(name):
    """A table or figure is named after its topic."""
    return name.split("_")[0]


def source_topic(name):
    return SOURCES.get(name, topic_of(name))


def source_runs(wildcards):
    return f"{OUT}/{source_topic(wildcards.name)}_runs.csv"


def benchmark_kernels(wildcards):
    topic = "beam" if wildcards.topic in ("em", "monitoring") else "search"
    return expand(rules.compile_kernels.output, topic=topic)


def benchmark_settings(wildcards):
    return getattr(BENCHMARKS, SECTIONS.get(wildcards.topic, wildcards.topic)).model_dump()


def benchmark_code(wildcards):
    name = f"twoslice_experiments.benchmarks.{wildcards.topic}"
    return code_hash(name, NETWORK_FILES, MODEL_FILES)


def benchmark_memory(wildcards):
    each = {"scaling": 0.5, "wide": 0.07}.get(wildcards.topic)  # variable
    return (3000 if wildcards.topic in ALONE else 2500) + (
        int(each * int(wildcards.case)) if each else 0
    )


def benchmark_minutes(wildcards):
    return 240 if wildcards.topic in ("wide", "categorical") else 45


def speed_data(wildcards):
    folders = TIMED_DATA.keys() & wildcards.case.split(".")[1:2]
    return expand(rules.fetch_data.output, data=folders)


def speed_memory(wildcards):
    return 2500 + (max(BENCHMARKS.scaling.variables) // 2 if wildcards.case == "parallelism" else 0)


def speed_code(wildcards):
    name, _ = PARTS[wildcards.case.split(".")[0]].split(":")
    return code_hash(f"twoslice_experiments.benchmarks.speed.{name}", NETWORK_FILES, MODEL_FILES)


def real_files(wildcards):
    return files(wildcards.data, PUBLIC_CASES[wildcards.data])


def real_kernels(wildcards):
    topics = {"peers": [], "ours": ["search"], "lorenz96": ["search"]}
    needed = topics.get(wildcards.group, ["search", "beam"])
    return expand(rules.compile_kernels.output, topic=needed)


def real_settings(wildcards):
    keys = {"peers": {"seconds"}, "ours": {"resamples"}}.get(wildcards.group, set())
    return REAL.model_dump(include=keys)


def real_code(wildcards):
    return code_hash(f"twoslice_experiments.benchmarks.real.{wildcards.group}")


def real_trials():
    if not (REAL.folder or REAL.address):
        raise WorkflowError("real_data needs TWOSLICE_DATA, or a folder or address in its config")
    if REAL.folder:
        check_data_folder()
    for data in REAL.cases:
        yield from expand(rules.run_real.output, data=data, group=REAL_GROUPS[data])


def check_data_folder():
    with_files = [data for data, cases in REAL.cases.items() if files(data, cases)]
    if not (missing := [data for data in with_files if not Path(REAL.folder, data).is_dir()]):
        return
    message = f"{REAL.folder} lacks the folders {', '.join(missing)}, whose files config/sources.csv lists"
    if needed := [data for data in missing if data not in LEAVE_OUT]:
        raise WorkflowError(f"{message}; real_data cannot do without {' and '.join(needed)}")
    settings = ", ".join(LEAVE_OUT[data] for data in missing)
    remedy = f"benchmarks: {{real_data: {{{settings}}}}}"
    raise WorkflowError(f"{message}; to leave those out, put `{remedy}` in the config")


def curve_trials():
    yield from expand(rules.run_benchmark.output, topic="curves", case=CASES["curves"])
    yield from expand(rules.run_pcmci.output, test=CURVES.tests)
    if "lorenz96" not in PUBLIC_CASES:
        return
    if REAL.folder and not Path(REAL.folder, "lorenz96").is_dir():
        raise WorkflowError(
            f"{REAL.folder} lacks the folder lorenz96, whose files config/sources.csv lists; "
            "to leave it out, put `benchmarks: {curves: {lorenz96: []}}` in the config"
        )
    yield from expand(rules.run_real.output, data="lorenz96", group="lorenz96")


def pcmci_systems(wildcards):
    return [system.keywords for system in CURVES.systems if wildcards.test in system.tests]


def is_configured(table):
    """A table of a single benchmark is left out with it."""
    if table == "curves_table":
        return bool(CURVES.sizes)
    return table not in OPTIONAL_DATA or OPTIONAL_DATA[table] in PUBLIC_CASES


def results_of(target):
    """Its runs, tables and figures, and its provenance."""
    topics = TARGETS[target]
    tables = [name for name in filter(is_configured, TABLES) if source_topic(name) in topics]
    results = [
        *expand(rules.collect_runs.output, topic=topics),
        *expand(rules.tabulate.output, name=tables),
        *expand(rules.plot.output, name=[name for name in FIGURES if topic_of(name) in topics]),
    ]
    if target != "all":
        return results + expand(rules.record_benchmark_provenance.output, target=target)
    drawings = expand(rules.draw_model.output, model=MODELS)
    return [*results, *drawings, *rules.judge_claims.output, *rules.record_provenance.output]


def results_to_publish(targets, wildcards):
    with plain_errors():
        check_publishable(SETTINGS.name)  # before hours of trials
    return [file for target in targets for file in results_of(target)]


def reported(file, category, labels):
    return report(file, caption="../report/caption.rst", category=category, labels=labels)


def chapter(wildcards):
    return CHAPTERS.get(topic_of(wildcards.name), LAST_CHAPTER)


def table_labels(wildcards):
    return {"Kind": "Table", "Title": TABLES[wildcards.name]}


def figure_labels(wildcards):
    return {"Kind": "Figure", "Title": FIGURES[wildcards.name]["title"]}


def model_labels(wildcards):
    return {"Kind": "Figure", "Title": f"The {wildcards.model} model"}
