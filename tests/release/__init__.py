"""Holds what each release promised. `recorded/VERSION` is written by `record.py`, and never edited."""

from pathlib import Path

RECORDED = Path(__file__).with_name("recorded")
RELEASES = sorted(path for path in RECORDED.glob("*") if path.is_dir())
