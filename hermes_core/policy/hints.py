"""The text that tells a model where its commands run."""

from collections.abc import Callable

from hermes_sdk import Traits

HostFacts = Callable[[], dict[str, str]]


def prompt_hints(backend: str, place: str, traits: Traits, cwd: str, host_facts: HostFacts) -> str:
    """`host_facts` is not called for a remote backend, where they would mislead.

    Only a backend knows whether it has a network. One that has none says so in `place`.
    """
    lines = [f"Commands run in {place} (the {backend} backend)."]
    if traits.is_remote:
        lines.append(
            "That is not the user's own system. Use `uname -a`, `whoami` and `pwd` to learn about it."
        )
    else:
        lines += [f"{label}: {fact}" for label, fact in host_facts().items()]
        lines.append(f"Working directory: {cwd}")
    if traits.is_container:
        lines.append("It has a file system of its own: paths on the user's machine do not exist there.")
    lines += [
        "The directory and exported variables last from one command to the next.",
        "There is no terminal for commands: a prompt reads the input that you passed, or else end of file, "
        "and no editor or pager opens.",
        "To answer prompts as they come, or to use a REPL, a debugger or a full-screen program, "
        "start it as a job with a terminal (tty), and send that job input.",
    ]
    if not traits.skip_container_guards:
        lines.append("Dangerous commands may need the user's approval.")
    return "\n".join(lines)
