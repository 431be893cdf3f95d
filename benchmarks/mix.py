"""Fifty commands of the kinds that coding agents write, and the small project that they work on.

A model wrote them. None builds or runs a test suite, whose time would hide that of any shell.
"""

import subprocess
import sys

# `@` stands for the project's directory.
COMMANDS = [
    # Looking around
    "pwd",
    "ls -la @",
    "cd @ && ls src tests",
    "cd @ && find . -name '*.py' -not -path './.venv/*' | sort | head -20",
    "cat @/README.md",
    "cd @ && wc -l src/*.py | sort -n | tail -3",
    "head -40 @/src/module_3.py",
    "cd @ && sed -n '10,60p' src/module_7.py",
    "cd @ && nl -ba src/module_2.py | sed -n '20,45p'",
    "tail -n 20 @/app.log",
    "command -v git && git --version",
    "cd @ && test -f pyproject.toml && echo found || echo missing",
    # Searching
    "cd @ && grep -rn 'def handle' src | head -20",
    'cd @ && grep -rl "TODO" --include="*.py" src tests 2>/dev/null',
    "grep -c ERROR @/app.log",
    "cd @ && grep -n -A3 'class Worker4' src/*.py",
    "cd @ && awk '{print $3}' app.log | sort | uniq -c | sort -rn",
    "cd @ && find src -name '*.py' | sort | xargs grep -l 'import os' | wc -l",
    # Git
    "cd @ && git status --short src",
    "cd @ && git log --format=%s -5",
    "cd @ && git diff --stat",
    "cd @ && git diff -- src/module_1.py | head -50",
    # A variable for one program
    "cd @ && LC_ALL=C sort -u app.log | head -5",
    "cd @ && GIT_PAGER=cat git show --stat --format=%s HEAD",
    "cd @ && PYTHONPATH=src python3 -c 'import module_0; print(module_0.LIMIT)'",
    "cd @ && DEBUG=1 PORT=8000 sh scripts/settings.sh",
    # Substitutions and variables
    'cd @ && echo "branch: $(git rev-parse --abbrev-ref HEAD)"',
    "cd @ && wc -l $(git ls-files 'tests/*.py')",
    'cd @ && count=$(grep -c WARN app.log) && echo "$count warnings"',
    'FILE=@/src/module_5.py; echo "${FILE##*/}"; grep -n return "$FILE" | head -3',
    "export APP_ENV=test && env | grep ^APP_ENV",
    "cd @ && diff <(sort src/module_1.py) <(sort src/module_2.py) | head",
    'cd @ && lines=$(wc -l < app.log); echo "$((lines / 2))"',
    # Loops and conditions
    'cd @ && for f in src/module_[1-3].py; do echo "== $f"; head -3 "$f"; done',
    'cd @ && for d in src tests docs; do [ -d "$d" ] && ls "$d" | wc -l; done; true',
    'cd @ && git ls-files tests | while read -r f; do echo "${f%.py}"; done',
    "cd @ && if grep -q pytest pyproject.toml; then echo pytest; else echo unittest; fi",
    'for i in 1 2 3; do echo "attempt $i"; done',
    # Here-documents
    "cat > @/out/notes.md << 'EOF'\n# Notes\n\n- It's `handle` that costs $5.\nEOF",
    "cd @ && cat > out/test_new.py <<'EOF'\nfrom module_0 import LIMIT\n\n\ndef test_limit():\n"
    "    assert LIMIT == 0\nEOF\nwc -l out/test_new.py",
    "cd @ && cat <<EOF > out/app.ini\n[app]\nroot = $PWD\nEOF\ncat out/app.ini",
    "cd @ && python3 - <<'EOF'\nimport json\nprint(json.load(open('package.json'))['name'])\nEOF",
    "cd @ && git commit --dry-run -s -m \"$(cat <<'EOF'\nFix the limit\n\nIt was off.\nEOF\n)\" -uno src",
    # Changing files
    "mkdir -p @/out/build && touch @/out/build/.keep",
    "cd @ && cp src/module_4.py out/new.py && sed -i 's/LIMIT/MAX/g' out/new.py && grep -c MAX out/new.py",
    "cd @ && echo '*.pyc' > out/ignore && cat out/ignore",
    "cd @ && touch out/old.txt && mv out/old.txt out/new.txt && rm -f out/new.txt",
    'cd @ && chmod +x scripts/settings.sh && ./scripts/settings.sh; echo "exit: $?"',
    # Changing the shell itself
    "cd @ && source .venv/bin/activate && python --version && deactivate",
    "set -o pipefail; cd @ && grep -v INFO app.log | tail -5; set +o pipefail",
]


def make_project(root):
    """Returns the commands for it."""
    files = {
        "README.md": "# Shop\n\nA small service.\n" * 10,
        "pyproject.toml": '[project]\nname = "shop"\n\n[tool.pytest.ini_options]\n',
        "package.json": '{"name": "shop"}\n',
        "scripts/settings.sh": '#!/bin/sh\necho "debug=$DEBUG port=$PORT"\n',
        "app.log": "".join(
            f"12:00:{n % 60:02} web {('INFO', 'WARN', 'ERROR')[n % 3]} {n}\n" for n in range(500)
        ),
        "out/.keep": "",
    }
    for n in range(20):
        methods = "".join(
            f"    def handle_{m}(self):\n        return LIMIT + {m}  # TODO\n\n" for m in range(30)
        )
        files[f"src/module_{n}.py"] = f"import os\n\nLIMIT = {n}\n\n\nclass Worker{n}:\n{methods}"
        files[f"tests/test_{n % 5}.py"] = f"def test_{n}():\n    assert True\n"
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    (root / "scripts/settings.sh").chmod(0o755)
    commit = "git config user.name bench && git config user.email bench@example.com && git commit -qm Start"
    subprocess.run(
        f"git init -q && git add . && {commit} && echo >>src/module_1.py", shell=True, cwd=root, check=True
    )
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", root / ".venv"], check=True)
    return [command.replace("@", str(root)) for command in COMMANDS]
