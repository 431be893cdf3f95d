"""The catalogue of deliberately broken backends. Each names the checks that it must fail."""

from tests.kit.broken import contract, lies, packages, processes, shell

CATALOGUE = [*contract.BROKEN, *lies.BROKEN, *packages.BROKEN, *processes.BROKEN, *shell.BROKEN]
