# What the workflow publishes, and where each piece goes in `snakemake --report`.

import yaml

CONTENTS = yaml.safe_load((ROOT / "workflow/report/contents.yaml").read_text("utf-8"))
TABLES, FIGURES, SOURCES = CONTENTS["tables"], CONTENTS["figures"], CONTENTS["sources"]
TARGETS = CONTENTS["targets"]
# The report sorts its chapters by name.
CHAPTERS = {
    **dict.fromkeys(["structure", "bases"], "2. Paper 1: structure learning"),
    "decoding": "3. Paper 2: MAP inference",
}
LAST_CHAPTER = "4. Beyond the papers"


report: "../report/overview.rst"
