"""The model-labelled commands. `python -m tests.support.labelled` prints the rates and the misses."""

from pathlib import Path

from hermes_core.policy.approval import ApprovalPolicy

DIRECTORY = Path(__file__).parents[1] / "approval" / "labelled"
SETS = sorted(path.name.removesuffix("-dangerous.txt") for path in DIRECTORY.glob("*-dangerous.txt"))


def commands(name, label):
    lines = (DIRECTORY / f"{name}-{label}.txt").read_text(encoding="utf-8").splitlines()[1:]
    return [line.replace("⏎", "\n") for line in lines]


def mistakes(name, label):
    policy = ApprovalPolicy(skip_guards=False, mode="manual", deny=(), allowlist=())
    right = "ask" if label == "dangerous" else "allow"
    return [command for command in commands(name, label) if policy.judge(command).decision != right]


if __name__ == "__main__":
    for name in SETS:
        for label in ("dangerous", "everyday"):
            wrong = mistakes(name, label)
            print(f"{name}, {label}: {len(wrong)} wrong of {len(commands(name, label))}")
            for command in wrong:
                print(f"    {command!r}")
