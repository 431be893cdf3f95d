"""Finds the plugins that pip installed."""

import importlib
import os
import sys
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hermes_core.plugins.candidate import Candidate, Source, manifest_of, read_manifest
from hermes_core.plugins.index import Index, Reading

if TYPE_CHECKING:
    from importlib_metadata import Distribution

GROUPS = {"hermes_terminal.plugins": Source.NATIVE, "hermes_agent.plugins": Source.AGENT}
_BRIDGE = "hermes_sdk.agent"


def installed_plugins(index: Index) -> Iterator[Candidate]:
    first_site: dict[str, str] = {}
    for site in dict.fromkeys(map(os.path.abspath, sys.path)):
        for point in index.get(f"site:{site}", partial(_read_site, site)):
            # As with imports, the first copy of a distribution on the path hides the others.
            if first_site.setdefault(point["distribution"], site) == site:
                module = point["target"].partition(":")[0].strip()
                package = index.get(f"package:{site}:{module}", partial(_read_package, site, module))
                yield _candidate(point, package)


def _candidate(point: dict[str, Any], package: dict[str, Any]) -> Candidate:
    name, source, location = point["name"], GROUPS[point["group"]], package.get("location", "")
    manifest = manifest_of(package.get("raw", point["metadata"]), name, location)
    error = package.get("error", "")
    if source is Source.NATIVE and manifest.problems:
        error = f"Its plugin.yaml is wrong: {'; '.join(manifest.problems)}."
    return Candidate(
        name=name,
        source=source,
        manifest=manifest,
        target=point["target"],
        location=location,
        distribution=point["distribution"],
        packages=tuple(point["packages"]),
        version=point["metadata"].get("version") or "",
        error=point["error"] or error,
    )


def _read_site(site: str) -> Reading:
    """The entry points of one directory on `sys.path`. Most have none, and need no metadata library."""
    sources = [site]
    try:
        names = sorted(os.listdir(site))
    except OSError:
        return Reading([], sources)
    points = []
    for name in names:
        if not name.lower().endswith((".dist-info", ".egg-info")):
            continue
        file = os.path.join(site, name, "entry_points.txt")
        try:
            with open(file, "rb") as stream:
                text = stream.read()
        except OSError:
            text = b""
        relevant = any(group.encode() in text for group in GROUPS)
        # An install that is still running has no RECORD yet, and an egg-info is rewritten in place.
        if relevant or not os.path.exists(os.path.join(site, name, "RECORD")):
            sources.append(file)
        if relevant:
            points += _read_distribution(Path(site, name))
    return Reading(points, sources)


def _read_distribution(path: Path) -> list[dict[str, Any]]:
    from importlib_metadata import PathDistribution  # slow, and not needed while the index is current

    name = path.stem.partition("-")[0].lower().replace("_", "-").replace(".", "-")
    common = {"distribution": name, "metadata": {}, "packages": [], "error": ""}
    try:
        distribution = PathDistribution(path)
        metadata = distribution.metadata.json if distribution.metadata else {}
        common["metadata"] = {"version": metadata.get("version"), "description": metadata.get("summary")}
        common["packages"] = _top_level(distribution)
        return [
            common | {"name": point.name, "group": point.group, "target": point.value}
            for point in distribution.entry_points
            # The bridge is how Hermes Agent reaches a native plugin, not a second plugin.
            if point.group in GROUPS and not point.value.startswith(_BRIDGE)
        ]
    except Exception as error:
        problem = f"Cannot read the entry points in {path}: {error}"
        return [common | {"name": name, "group": next(iter(GROUPS)), "target": "", "error": problem}]


def _top_level(distribution: "Distribution") -> list[str]:
    files = [file.parts for file in distribution.files or ()]
    packages = {parts[0] for parts in files if parts[1:] == ("__init__.py",)}
    modules = {parts[0][:-3] for parts in files if parts[0].endswith(".py")}
    return sorted(
        name for name in packages | modules if name != "tests" and not name.startswith("__editable")
    )


def _read_package(site: str, module: str) -> Reading:
    """Looks for the manifest beside the entry module, then in the packages above it."""
    directories, file = _locate(module)
    if not directories and not file:
        return Reading({}, None)
    sources = [site]
    location = {"location": directories[0] if directories else file}
    for directory in reversed(directories):
        found = read_manifest(directory)
        if found.sources is None:
            return Reading(found.value | location, None)
        sources += found.sources
        if found.value:
            return Reading(found.value | {"location": directory}, sources)
    return Reading(location, sources)


def _locate(module: str) -> tuple[list[str], str]:
    """The directories of the packages in `module`, outermost first, and the top module's file."""
    top, *inner = module.split(".")
    try:
        # Only the top name, because find_spec imports the parents of a dotted one.
        if (spec := find_spec(top)) is None:
            importlib.invalidate_caches()
            spec = find_spec(top)
    except (ImportError, ValueError):
        return [], ""
    if spec is None:
        return [], ""
    directories = [
        directory
        for root in spec.submodule_search_locations or ()
        for depth in range(len(inner) + 1)
        if os.path.isdir(directory := os.path.join(root, *inner[:depth]))
    ]
    return directories, spec.origin or ""
