"""The catalogue of deliberately broken backends. Each names the checks that it must fail."""

from tests.kit.broken import contract, lies, packages, shell

CATALOGUE = [*contract.BROKEN, *lies.BROKEN, *packages.BROKEN, *shell.BROKEN]
