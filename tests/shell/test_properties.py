"""Seeded properties of the framing, the capture and the quoting, and a comparison with plain bash."""

import random
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hermes_sdk.shell.capture import Capture
from hermes_sdk.shell.frames import OUTPUT, FrameReader
from hermes_sdk.shell.quoting import ascii_word, to_text
from hermes_sdk.shell.state import Dump
from tests.support.processes import SOAK

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=20_000 if SOAK else 300)
TAG = "0123456789abcdef"
MARKER = b"\x1e" + TAG.encode()
near_misses = st.sampled_from([b"\x1e", b"\x1f", MARKER[:5], MARKER[:-1], MARKER[1:]])
outputs = st.lists(st.binary(max_size=20) | near_misses).map(b"".join).filter(lambda data: MARKER not in data)
payloads = st.text("abc 019", max_size=8).map(str.encode)


def split(data, cuts):
    points = sorted(cut % (len(data) + 1) for cut in cuts)
    return [data[start:end] for start, end in zip([0, *points], [*points, len(data)], strict=True)]


@pytest.mark.slow
@seeded
@given(st.lists(st.tuples(outputs, payloads), max_size=5), st.lists(st.integers(0, 999), max_size=40))
def test_frames_and_output_survive_any_bytes_and_any_splits(turns, cuts):
    reader, found, output = FrameReader(TAG), [], b""
    stream = b"".join(b"%b%bD%b\x1f" % (data, MARKER, payload) for data, payload in turns)
    for piece in split(stream, cuts):
        for kind, payload in reader.feed(piece):
            if kind == OUTPUT:
                output += payload
            else:
                found.append((output, payload))
                output = b""
    assert found == turns


@seeded
@given(st.text("ab\n").map(str.encode), st.integers(0, 30), st.lists(st.integers(0, 99), max_size=8))
def test_the_capture_does_not_depend_on_the_splits(data, limit, cuts):
    capture = Capture(limit)
    for piece in split(data, cuts):
        capture.write(piece)
    text, omitted = data.decode(), len(data) - limit
    cut = f"{text[: limit // 2]}\n[... {omitted} bytes omitted ...]\n{text[limit // 2 + omitted :]}"
    assert capture.text() == (cut if omitted > 0 else text)


@pytest.mark.parametrize("shell", ["bash", "dash"])
def test_any_value_is_read_back_from_a_shells_own_listing(shell):
    generator = random.Random(2)
    parts = [*(bytes([byte]) for byte in range(1, 256)), *[b"'", b'"', b"\\", b"\n", b"$", "ü".encode()] * 20]
    values = {f"V{n}": to_text(b"".join(generator.choices(parts, k=n % 12))) for n in range(500)}
    script = b"".join(
        b"export %b=%b\n" % (name.encode(), ascii_word(value)) for name, value in values.items()
    )
    listing = subprocess.run(
        ["bash", "-c", script + f"exec {shell} -c 'export -p'".encode()], capture_output=True
    )
    assert Dump(listing.stdout).exports.items() >= values.items()


PORTABLE = [
    "mkdir -p '{word}' && cd '{word}'",
    'cd "$ROOT"',
    "export {name}='{word}'",
    'export {name}="${{{name}-}}$?"',
    "unset {name}",
    'echo "$? ${{A-none}} ${{B-none}}"',
    "(exit {number})",
    "printf %s '{word}'; echo '{word}' >&2",
    "seq {number}00 | tail -n 3",
    "cat <<'E'\n{word}\nE",
    "echo '{word}' >> file; cat file",
    "sh -c 'echo \"$A\"; exit {number}'",
    "true && sleep 0.001 & echo B",
]
BASH_ONLY = [
    "plain+='{word}'; echo \"$plain\"",
    "list+=('{word}'); echo \"${{#list[@]}} ${{list[*]}}\"",
    "f() {{ echo '{word}' \"$@\"; return {number}; }}",
    "f a 2>/dev/null",
    "alias g='echo {number}'",
    "g 2>/dev/null",
    "set -o pipefail",
    "(exit {number}) | cat",
    "umask 0{number}; umask",
]
WORDS = ["a b", "ü", "$x", '"q"', "two\nlines", "\\n", "*"]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(100 if SOAK else 2))
@pytest.mark.parametrize("kind", ["direct", "relayed", "calls_bash", "stream_dash"])
def test_random_commands_do_what_they_do_in_one_plain_bash(shell, kind, seed, machine):
    generator, live = random.Random(seed), kind in ("direct", "relayed")
    commands = [
        generator.choice(PORTABLE + BASH_ONLY * live).format(
            word=generator.choice(WORDS), name=generator.choice("AB"), number=generator.randrange(8)
        )
        for _ in range(150 if live else 40)
    ]
    commands = [command for command in commands if kind != "stream_dash" or "\\" not in command]
    report = '\n__status=$?; printf \'\\0%s\\0%s\\0\' $__status "${PWD#"$ROOT"}"; (exit $__status)\n'
    script = "shopt -s expand_aliases; export ROOT=$PWD\n" + "".join(command + report for command in commands)
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "stdin": subprocess.DEVNULL}
    fields = subprocess.run(["bash", "-c", script], cwd=machine.site, text=True, **streams).stdout.split("\0")
    shell.execute("export ROOT=$PWD")
    for index, command in enumerate(commands):
        result = shell.execute(command)
        seen = [result["output"], str(result["exit_code"]), result["cwd"].removeprefix(str(machine.work))]
        assert seen == fields[3 * index : 3 * index + 3], command
        if live and generator.random() < 0.1:
            shell.execute("kill -9 $$", internal=True)
