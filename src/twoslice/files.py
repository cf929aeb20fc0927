"""Users' files: opening one to read, and writing a set of them, all or none.

Each output is first written to a temporary folder near its destination, and then all are moved.
A symlink is followed. A pipe or a device cannot be replaced, so it is sent the finished bytes.
"""

import os
import shutil
import signal
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from twoslice.errors import InputError

PathName = str | os.PathLike[str]

# Their entries stand for files that are already open, as /dev/stdout does.
DESCRIPTOR_FOLDERS = ("/dev", "/dev/fd", "/proc/self/fd")
ENDING_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]


@contextmanager
def reading(path: PathName) -> Iterator[Path]:
    """Turn a failure to open or decode the file into an `InputError`."""
    try:
        yield Path(path)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror or error}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from error


def check_outputs(outputs: Iterable[Path], inputs: Collection[Path] = ()) -> None:
    """Fail before the work rather than after it, and never write over an input."""
    seen: dict[Path, Path] = {}
    for output in outputs:
        with _writing(output):
            if output.is_dir():
                raise InputError(f"{output}: cannot be written: it is a folder")
            if output.is_file() and any(path.exists() and output.samefile(path) for path in inputs):
                raise InputError(f"{output}: is an input, and would be overwritten; change --out")
            if is_stream(output):
                continue
            if not (folder := _nearest_folder(output)).is_dir():
                raise InputError(f"{folder}: cannot be written to: it is a file, not a folder")
            if (other := seen.setdefault(target := _target(output), output)) != output:
                raise InputError(f"{output}: is the same file as {other}")
            if not os.access(_nearest_folder(target), os.W_OK):
                raise InputError(f"{output}: cannot be written: its folder is read-only")
            if target.exists():
                target.replace(target)  # Windows refuses if another program has the file open


def write_files(writers: Mapping[Path, Callable[[Path], object]]) -> None:
    """Call each writer on a temporary path that has its output's file name, then move all in."""
    check_outputs(writers)
    with _ending_tidily() as finishing, ExitStack() as folders:
        drafts = {}
        for output, write in writers.items():
            with _writing(output):
                near = None if is_stream(output) else _nearest_folder(_target(output))
                folder = folders.enter_context(TemporaryDirectory(prefix=".twoslice-", dir=near))
                drafts[output] = Path(folder, output.name)
                write(drafts[output])
        for output in filter(is_stream, writers):
            with _writing(output):
                _send(drafts.pop(output), output)
        finishing.set()
        for output, draft in drafts.items():
            with _writing(output):
                (target := _target(output)).parent.mkdir(parents=True, exist_ok=True)
                with suppress(FileNotFoundError):
                    shutil.copymode(target, draft)
                draft.replace(target)


def is_stream(output: Path) -> bool:
    is_open = str(output.absolute().parent) in DESCRIPTOR_FOLDERS
    return output.exists() and (is_open or not output.is_file())


def _target(output: Path) -> Path:
    with suppress(FileNotFoundError):
        output.stat()  # raises for a loop of links
    return output.resolve()


def _nearest_folder(path: Path) -> Path:
    """Missing folders are made only once all is written, so that a failure leaves none."""
    return next(filter(Path.exists, path.parents))


def _send(draft: Path, stream: Path) -> None:
    with suppress(BrokenPipeError), draft.open("rb") as source, stream.open("ab") as target:
        shutil.copyfileobj(source, target)


@contextmanager
def _writing(output: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{output}: cannot be written: {error.strerror or error}") from error


@contextmanager
def _ending_tidily() -> Iterator[threading.Event]:
    """A signal unwinds the block before it ends the process. Once the event is set, it waits."""
    finishing, caught = threading.Event(), []

    def catch(number: int, _: object) -> None:
        caught.append(number)
        if len(caught) == 1 and not finishing.is_set():
            raise KeyboardInterrupt

    handlers = {
        number: signal.signal(number, catch)
        for number in ENDING_SIGNALS
        if threading.current_thread() is threading.main_thread()
        and signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler)
    }
    try:
        yield finishing
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if caught:
            signal.raise_signal(caught[0])
