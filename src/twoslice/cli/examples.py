"""`twoslice examples`"""

import shutil
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument

from twoslice.cli.reporting import reporting
from twoslice.errors import InputError
from twoslice.outputs import write_files

EXAMPLES = Path(__file__).parent.parent / "examples"


def examples(
    folder: Annotated[Path, Argument(metavar="DIR", help="The manual calls it examples.")],
) -> None:
    """Write the tables and models that the manual uses in DIR."""
    sources = {folder / file.name: file for file in sorted(EXAMPLES.iterdir())}
    with reporting():
        for copy, source in sources.items():
            if copy.is_file() and copy.read_bytes() != source.read_bytes():
                raise InputError(
                    f"{copy}: differs from the example, and would be overwritten; remove it, or "
                    "name another folder"
                )
        missing = {copy: source for copy, source in sources.items() if not copy.is_file()}
        write_files({copy: partial(shutil.copyfile, source) for copy, source in missing.items()})
    print(f"{folder} has {', '.join(copy.name for copy in sources)}")
