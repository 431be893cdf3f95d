import os
import subprocess
import threading

import pytest

from hermes_sdk.shell.process import ProcessStream
from hermes_sdk.shell.stream import StreamEnded


def test_a_writer_learns_why_the_stream_ended_while_another_thread_closes_it(monkeypatch):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    stream = ProcessStream(subprocess.Popen(["sh", "-c", "echo gone >&2"], **pipes))
    stream.process.wait()
    writer, closer, read = threading.current_thread(), threading.Thread(target=stream.close), os.read

    def read_after_a_close(descriptor, size):
        if threading.current_thread() is writer:
            monkeypatch.setattr(os, "read", read)
            closer.start()
            closer.join(0.2)
        return read(descriptor, size)

    monkeypatch.setattr(os, "read", read_after_a_close)
    with pytest.raises(StreamEnded) as ended:
        stream.write(b"x")
    closer.join()
    assert ended.value.detail == "gone"
