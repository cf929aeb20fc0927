# Functions that give rules their inputs and parameters.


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
        for method, group in iterative + [("grouped", size) for size in DECODING.groups]:
            yield rules.decode_long.output[0].format(
                method=method, belief=belief, group=group, **wildcards
            )


def learner_code(wildcards):
    """A user's learner runs again when its file changes."""
    name = STRUCTURE.learners.get(wildcards.learner)
    return name and (name, function_hash(load_function(name)))


def topic_of(name):
    """A table or figure is named after its topic."""
    return name.split("_")[0]


def source_runs(wildcards):
    if wildcards.name == "decoding_softening":
        return rules.soften_season.output
    if wildcards.name == "monitoring_table":  # of one trial, so there is nothing to collect
        return expand(rules.run_benchmark.output, topic="monitoring", case=CASES["monitoring"])
    return f"{OUT}/{topic_of(wildcards.name)}_runs.csv"


def benchmark_trials(wildcards):
    chosen = rules.run_benchmark_alone if wildcards.topic in ALONE else rules.run_benchmark
    return expand(chosen.output, case=CASES[wildcards.topic], **wildcards)


def benchmark_kernels(wildcards):
    topics = dict.fromkeys(["beam", "shapes", "em", "monitoring"], "beam")
    topics["estimation"] = "structure"
    topics["reading"] = []
    return expand(rules.compile_kernels.output, topic=topics.get(wildcards.topic, "search"))


def benchmark_settings(wildcards):
    return getattr(BENCHMARKS, SECTIONS.get(wildcards.topic, wildcards.topic)).model_dump()


def benchmark_code(wildcards):
    name = f"twoslice_experiments.benchmarks.{wildcards.topic}"
    return code_hash(name, NETWORK_FILES, MODEL_FILES)


def benchmark_memory(wildcards):
    each = {"scaling": 0.5, "parallelism": 0.5, "wide": 0.07}.get(wildcards.topic)  # variable
    return (3000 if wildcards.topic in ALONE else 2500) + (
        int(each * int(wildcards.case)) if each else 0
    )


def benchmark_minutes(wildcards):
    return 240 if wildcards.topic in ("wide", "categorical") else 45


def real_files(wildcards):
    return files(wildcards.data, REAL.cases[wildcards.data])


def real_kernels(wildcards):
    topics = {"peers": [], "ours": ["search"]}.get(wildcards.group, ["search", "beam"])
    return expand(rules.compile_kernels.output, topic=topics)


def real_settings(wildcards):
    return REAL.model_dump(include={"seconds" if wildcards.group == "peers" else "resamples"})


def real_code(wildcards):
    return code_hash(f"twoslice_experiments.benchmarks.real.{wildcards.group}")


def real_trials(wildcards):
    if not (REAL.folder or REAL.address):
        raise WorkflowError("real_data needs TWOSLICE_DATA, or a folder or address in its config")
    if REAL.folder:
        check_data_folder()
    for data in REAL.cases:
        groups = [data] if data in ("occupancy", "mocap6") else ["ours", "peers"]
        groups += ["forecasts"] * (data in ("rivers", "occupancy"))
        groups = ["faults"] if data in ("tennessee-eastman", "skab") else groups
        yield from expand(rules.run_real.output, data=data, group=groups)


def check_data_folder():
    if not (missing := [data for data in REAL.cases if not Path(REAL.folder, data).is_dir()]):
        return
    message = f"{REAL.folder} lacks {'/, '.join(missing)}/, whose files config/sources.csv lists"
    if needed := [data for data in missing if data not in LEAVE_OUT]:
        raise WorkflowError(f"{message}; real_data cannot do without {' and '.join(needed)}")
    settings = ", ".join(LEAVE_OUT[data] for data in missing)
    remedy = "benchmarks: {real_data: {" + settings + "}}"
    raise WorkflowError(f"{message}; to leave those out, put `{remedy}` in the config")


def is_configured(table):
    """A table of a single benchmark is left out with it."""
    return table not in OPTIONAL_DATA or OPTIONAL_DATA[table] in REAL.cases


def reports(topics):
    """Every table and figure of these topics."""
    tables = filter(is_configured, TABLES)
    return [
        *expand(rules.tabulate.output, name=[name for name in tables if topic_of(name) in topics]),
        *expand(rules.plot.output, name=[name for name in FIGURES if topic_of(name) in topics]),
    ]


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
