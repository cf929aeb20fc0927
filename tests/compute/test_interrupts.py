import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from compute import interrupted

TESTS = Path(__file__).parent.parent


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    """One process takes every interrupt, which shows that it can go on after each."""
    paths = os.pathsep.join(filter(None, [str(TESTS), os.environ.get("PYTHONPATH")]))
    with subprocess.Popen(
        [sys.executable, interrupted.__file__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        cwd=tmp_path_factory.mktemp("interrupted"),
        env=os.environ | {"PYTHONPATH": paths},
        # A shell's background jobs inherit an order to ignore Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        yield process
    assert process.returncode == 0


@pytest.mark.parametrize("call", interrupted.CALLS)
def test_ctrl_c_raises_within_a_second_and_the_process_goes_on(program, call):
    if call == "to_pgmpy":
        pytest.importorskip("pgmpy")
    print(call, file=program.stdin, flush=True)
    assert program.stdout.readline() == "started\n"
    time.sleep(0.5)
    sent, worked = time.monotonic(), sum(psutil.Process(program.pid).cpu_times()[:2])
    program.send_signal(signal.SIGINT)
    raised, threads, next_result = (program.stdout.readline().strip() for _ in range(3))
    now, all_worked = map(float, raised.split())
    assert min(now - sent, all_worked - worked) < 1  # a busy machine stretches only the first
    assert (threads, next_result) == ("idle", "same")
