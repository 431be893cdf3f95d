name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      # hermes-terminal is not on a package index. Set this repository variable to its git+https URL.
      - run: pip install "${SOURCE:?Set the repository variable HERMES_TERMINAL_SOURCE}"
        env:
          SOURCE: {% raw %}${{ vars.HERMES_TERMINAL_SOURCE }}{% endraw %}
      - run: pip install . ruff mypy
      - run: ruff check . && ruff format --check . && mypy
      - run: {% if cookiecutter.__api %}python tests/service.py {% endif %}hermes plugins test {{ cookiecutter.name }} --junit conformance.xml
