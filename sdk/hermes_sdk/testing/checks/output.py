"""Output comes back exactly, however odd or large it is."""

import time

from hermes_sdk.testing.check import Group, Step, require, show
from hermes_sdk.testing.trial import Trial

exactness = Group(
    "bytes",
    fix="Carry bytes and leave decoding to the SDK: no strip(), no terminal, no text mode. "
    "Set text_only = True if the service carries only text.",
)
exactness.script("no_newline", "Output that does not end in a newline gets none.", Step("printf abc", "abc"))
exactness.script(
    "whitespace", "Leading and trailing blanks stay.", Step(r"printf '\n  a\t \n\n'", "\n  a\t \n\n")
)
exactness.script("utf8", "UTF-8 output is decoded.", Step(r"printf '\303\251\360\237\231\202'", "é🙂"))
exactness.script("invalid_utf8", "An invalid byte becomes U+FFFD.", Step(r"printf 'a\377b'", "a\ufffdb"))
exactness.script("nul", "NUL is kept.", Step(r"printf 'a\000b'", "a\0b"))
exactness.script(
    "split_character",
    "A character that is split across two writes is whole.",
    Step(r"printf '\344\275'; sleep 0.1; printf '\240'", "你"),
)
exactness.script(
    "crlf", "Carriage returns are neither added nor removed.", Step(r"printf 'a\r\nb\rc\n'", "a\r\nb\rc\n")
)
exactness.script(
    "escapes", "Escape sequences are kept.", Step(r"printf '\033[31mred\033[0m'", "\x1b[31mred\x1b[0m")
)
exactness.script(
    "stderr_in_order",
    "Standard output and standard error are merged in order.",
    Step("echo 1; echo 2 >&2; echo 3", "1\n2\n3\n"),
    fix="Merge the two inside the sandbox, with 2>&1.",
)


@exactness.add()
def all_values(trial: Trial) -> None:
    """`on_output` receives every byte value unchanged."""
    chunks: list[bytes] = []
    escapes = "".join(f"\\{value:03o}" for value in range(256))
    trial.sandbox().output(f"printf '{escapes}'", on_output=chunks.append)
    require(b"".join(chunks) == bytes(range(256)), "the bytes 00 to ff", show(b"".join(chunks)))


volume = Group("output", fix="Read to the end of the output, and leave truncation to the SDK.")
volume.script(
    "many_lines",
    "Fifty thousand lines arrive complete and in order.",
    Step("seq 50000", "".join(f"{n}\n" for n in range(1, 50_001))),
)
volume.script(
    "long_line",
    "One line of 300 kB arrives whole.",
    Step("head -c 300000 /dev/zero | tr '\\0' x", "x" * 300_000),
)
volume.script(
    "quick_commands",
    "A command that ends at once never loses its output.",
    *(Step(f"echo quick {n}", f"quick {n}\n") for n in range(15)),
)

_FLOOD = "echo HEAD; head -c 2000000 /dev/zero | tr '\\0' x; echo TAIL; (exit 3)"


@volume.add()
def truncation(trial: Trial) -> None:
    """Output past `max_output` keeps its head, its tail and the exit code."""
    text = trial.sandbox().expect(_FLOOD, None, 3, max_output=10_000)["output"]
    kept = text.startswith("HEAD\n") and text.endswith("TAIL\n") and len(text) < 11_000
    require(kept, "about 10,000 characters, from HEAD to TAIL", show(text))


@volume.add()
def truncation_reported(trial: Trial) -> None:
    """A result says whether it was truncated, and how large the output was."""
    box = trial.sandbox()
    for limit, wanted in ((100, (True, 3893)), (10_000, (False, 3893))):
        result = box.expect("seq 1000", None, max_output=limit)
        found = result["truncated"], result["total_bytes"]
        require(found == wanted, f"(truncated, total_bytes) is {wanted}", show(found))


@volume.add("full", fix="Build on StreamEnvironment, and hand on each chunk as it comes.")
def live(trial: Trial) -> None:
    """Output reaches `on_output` while the command runs."""
    box = trial.sandbox()
    arrivals: list[float] = []
    pause = box.short_timeout
    box.output(f"echo early; sleep {pause}", on_output=lambda chunk: arrivals.append(time.monotonic()))
    early = arrivals and time.monotonic() - arrivals[0] > pause / 4
    require(early, "the first line arrives before the command ends", "it came only at the end")
