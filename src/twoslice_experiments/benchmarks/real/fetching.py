"""Getting a benchmark's files, from their public address or from a folder."""

import csv
import hashlib
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote
from urllib.request import urlopen

Source = dict[str, str]  # a row of sources.csv
PATIENCE = 60  # seconds without an answer


def fetch(
    files: Iterable[str], sources: Path, out: Path, folder: str | None, address: str | None
) -> None:
    """Put `files` into `out`, all of them or none. With a `folder`, nothing is downloaded."""
    rows = csv.DictReader(sources.read_text("utf-8").splitlines())
    listed = {row["file"]: row for row in rows}
    contents = {}
    for file in files:
        if folder:
            contents[file] = _read(Path(folder, file), listed.get(file))
        elif address and file in listed:
            contents[file] = _download(address, listed[file])
        else:
            raise FileNotFoundError(f"{file} has no address; set TWOSLICE_DATA to a folder with it")
    out.mkdir(parents=True, exist_ok=True)
    for file, content in contents.items():
        (out / Path(file).name).write_bytes(content)


def _read(path: Path, source: Source | None) -> bytes:
    """Mostly a warning: the same numbers from another place may have other bytes."""
    content = path.read_bytes()
    if path.suffix == ".pkl" and not (source and _matches(content, source)):
        raise OSError(f"{path}: a pickle can run code, and sources.csv lacks this one's SHA-256")
    if source and not _matches(content, source):
        print(f"Warning: {path} has another SHA-256 than the file behind the published results")
    return content


def _download(address: str, source: Source) -> bytes:
    path = quote("{github_repository}/{commit}/{path}".format_map(source))
    url = f"{address.rstrip('/')}/{path}"
    try:
        with urlopen(url, timeout=PATIENCE) as response:
            content = response.read()
    except OSError as error:
        raise OSError(f"{url}: {error}") from None
    if not _matches(content, source):
        raise OSError(f"{url}: its SHA-256 is not {source['sha256']}")
    return content


def _matches(content: bytes, source: Source) -> bool:
    return hashlib.sha256(content).hexdigest() == source["sha256"]
