"""An eval whose samples each leave files, and look for the others' while ten of them are running."""

import asyncio
from pathlib import Path

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import exact
from inspect_ai.solver import solver
from inspect_ai.util import sandbox


@solver
def mark_and_look(hang):
    together = asyncio.Barrier(10)

    async def solve(state, generate):
        name = state.input_text
        await sandbox().write_file(f"/tmp/{name}", "")
        await sandbox().exec(["touch", name])
        await together.wait()
        if hang:
            Path(hang).touch()
            await sandbox().exec(["sleep", "1000"])
        state.output.completion = (await sandbox().exec(["sh", "-c", "echo mark-* /tmp/mark-*"])).stdout
        return state

    return solve


@task
def many_samples(hang=""):
    samples = [Sample(f"mark-{number}", target=f"mark-{number} /tmp/mark-{number}") for number in range(40)]
    return Task(samples, solver=mark_and_look(hang), scorer=exact(), sandbox="hermes")
