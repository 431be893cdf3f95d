"""Whenever the stream or the shell fails, the state is kept whole or its loss is announced."""

import subprocess
from contextlib import suppress

import pytest

from hermes_sdk import BackendError, StreamEnvironment
from hermes_sdk.environment import runtime_of
from hermes_sdk.shell.live import turn

FRAME_END = b"\x1f"


class Cuttable(StreamEnvironment):
    """Its stream ends once `frames_left` more frames have arrived."""

    frames_left = float("inf")

    def start(self, argv):
        process = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        return _CutStream(self, process)


class _CutStream:
    def __init__(self, owner, process):
        self.owner, self.process = owner, process

    def write(self, data):
        self.process.stdin.write(data)

    def read(self):
        data = b""
        while self.owner.frames_left > 0 and not data.endswith(FRAME_END):
            if not (byte := self.process.stdout.read(1)):
                return data
            data += byte
        self.owner.frames_left -= data.endswith(FRAME_END)
        return data

    def close(self):
        self.process.stdin.close()
        self.process.wait()


@pytest.fixture
def cuttable():
    shell = Cuttable()
    yield shell
    shell.frames_left = float("inf")
    shell.cleanup()


@pytest.mark.slow
@pytest.mark.parametrize("frames", range(1, 16))
def test_a_stream_that_ends_while_the_state_is_restored_loses_none_of_it(cuttable, frames):
    cuttable.execute("kept=yes; f() { echo $kept; }")
    state = cuttable.state()
    cuttable.cleanup()

    shell = Cuttable()
    shell.restore(state)
    shell.frames_left = frames
    with suppress(BackendError):
        shell.execute("true")
    assert "kept=" in shell.state().script and "f ()" in shell.state().script
    shell.frames_left = float("inf")
    shell.cleanup()


def test_a_change_whose_checkpoint_never_arrived_is_announced(cuttable, monkeypatch):
    # Frames must arrive one by one: the multiplexer would join them, and a renewal would add one.
    runtime_of(cuttable).parallel = True
    monkeypatch.setattr(turn, "_RELEASE_SECONDS", 60)
    cuttable.execute("true")
    cuttable.frames_left = 3  # begun, done and the checkpoint's start
    result = cuttable.execute("lost=1; (exit 7)")
    assert result["exit_code"] == 7 and "could not be saved" in result["notices"][0]


@pytest.mark.parametrize("kind", ["direct", "relayed"])
def test_half_a_listing_never_replaces_the_last_checkpoint(shell, run):
    run("f() { echo whole; }")
    result = shell.execute(
        """set -T; trap '[[ $BASH_COMMAND != *"declare -f" ]] || kill -9 $BASHPID' DEBUG"""
    )
    assert "could not be saved" in result["notices"][0]
    run("kill -9 $$")
    assert run("f") == ("whole\n", 0)
