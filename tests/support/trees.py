"""Directory trees to copy and compare."""

import os
import stat

ODD_NAMES = [
    "a b",
    "-rf",
    'it\'s "q"',
    "$(touch made)`touch made`",
    "line\nbreak\n",
    "*?[a]",
    "back\\slash %s",
    "naïve 日本",
    os.fsdecode(b"latin\xe9"),
    "a -> b",
    "x" * 255,
]


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def contents(root):
    """Each name below `root` with its link target, or its mode and bytes."""
    return {
        str(path.relative_to(root)): (
            os.readlink(path) if path.is_symlink() else (mode_of(path), path.is_file() and path.read_bytes())
        )
        for path in root.rglob("*")
    }


def varied_tree(root):
    (root / "sub" / "empty").mkdir(parents=True)
    (root / "sub").chmod(0o700)
    for name in ODD_NAMES:
        (root / "sub" / name).write_bytes(os.fsencode(name) + b"\0\xff\r\n")
    (root / "dir\n'é").mkdir()
    (root / "run.sh").write_text("#!/bin/sh\n")
    (root / "run.sh").chmod(0o775)
    (root / ".hidden").touch()
    (root / "sub" / "link").symlink_to("../run.sh")
    os.link(root / "run.sh", root / "twin")
    return root
