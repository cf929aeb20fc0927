"""Writing a set of files: all of them, or none.

Each is first written to a scratch folder beside its destination, and then all are moved together.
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
from typing import Any

from twoslice.errors import InputError

# Their entries stand for files that are already open, as /dev/stdout does.
DESCRIPTOR_FOLDERS = ("/dev", "/dev/fd", "/proc/self/fd")
ENDING_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]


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
            if (other := seen.setdefault(_resolved(output), output)) != output:
                raise InputError(f"{output}: is the same file as {other}")
            folder = next(filter(Path.exists, [*output.parents, Path()]))
            if not folder.is_dir():
                raise InputError(f"{folder}: cannot be written to: it is a file, not a folder")
            if not os.access(next(filter(Path.exists, _resolved(output).parents)), os.W_OK):
                raise InputError(f"{output}: cannot be written: its folder is read-only")


def write_files(writers: Mapping[Path, Callable[[Path], object]]) -> None:
    """Call each writer on a scratch path that has its output's file name, then move all in."""
    check_outputs(writers)
    with _Signals() as signals, ExitStack() as undo:
        drafts = {}
        for output, write in writers.items():
            with _writing(output):
                folder = None if is_stream(output) else _resolved(output).parent
                if folder:
                    _make_folder(folder, undo)
                scratch = undo.enter_context(TemporaryDirectory(prefix=".twoslice-", dir=folder))
                drafts[output] = Path(scratch, output.name)
                with signals.let_through():
                    write(drafts[output])
        for output in list(filter(is_stream, drafts)):
            with _writing(output), signals.let_through():
                _send(drafts.pop(output), output)
        _move_in(drafts)


def _resolved(output: Path) -> Path:
    if output.is_symlink():
        with suppress(FileNotFoundError):
            output.stat()  # raises for a loop of links
    return Path(os.path.realpath(output))


def is_stream(output: Path) -> bool:
    is_open = str(output.absolute().parent) in DESCRIPTOR_FOLDERS
    return output.exists() and (is_open or not output.is_file())


def _make_folder(folder: Path, undo: ExitStack) -> None:
    """Create the folder and its parents. `undo` removes those that are still empty."""

    def remove() -> None:
        with suppress(OSError):
            folder.rmdir()

    if not folder.exists():
        _make_folder(folder.parent, undo)
        folder.mkdir(exist_ok=True)
        undo.callback(remove)


def _send(draft: Path, stream: Path) -> None:
    with suppress(BrokenPipeError), draft.open("rb") as source, stream.open("ab") as target:
        shutil.copyfileobj(source, target)


def _move_in(drafts: dict[Path, Path]) -> None:
    """Move each draft to its output. If one move fails, restore the files that were replaced."""
    with ExitStack() as undo:
        for output, draft in drafts.items():
            target, earlier = _resolved(output), draft.with_name(f"{draft.name}~")
            with _writing(output):
                if existed := target.exists():
                    shutil.copymode(target, draft)
                    _keep(target, earlier)
                draft.replace(target)
                undo.callback(*((earlier.replace, target) if existed else (target.unlink,)))
        undo.pop_all()


def _keep(file: Path, copy: Path) -> None:
    try:
        copy.hardlink_to(file)
    except OSError:  # not every file system has hard links
        shutil.copy2(file, copy)


@contextmanager
def _writing(output: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{output}: cannot be written: {error.strerror or error}") from error


class _Signals:
    """Holds back the signals that would end the process, until no output is half written."""

    def __enter__(self) -> "_Signals":
        self._caught: list[int] = []
        self._may_interrupt = False
        self._handlers: dict[int, Any] = {
            number: signal.signal(number, self._catch)
            for number in ENDING_SIGNALS
            if threading.current_thread() is threading.main_thread()
            and signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler)
        }
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
        for number in self._caught[:1]:
            if self._handlers[number] == signal.SIG_DFL or not isinstance(error, KeyboardInterrupt):
                signal.raise_signal(number)

    @contextmanager
    def let_through(self) -> Iterator[None]:
        """Within this block, any of those signals raises KeyboardInterrupt at once."""
        self._may_interrupt = True
        try:
            if self._caught:
                raise KeyboardInterrupt
            yield
        finally:
            self._may_interrupt = False

    def _catch(self, number: int, _: object) -> None:
        self._caught.append(number)
        if self._may_interrupt:
            self._may_interrupt = False
            raise KeyboardInterrupt
