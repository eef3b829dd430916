"""Looks up installed distributions: which ones are plugins, and the versions of libraries."""

import functools
import importlib.metadata
import json
import re
from pathlib import Path
from typing import NamedTuple

from zoo.interface.hooks import PROJECT

DISTRIBUTION = "rl-agent-zoo"


class Release(NamedTuple):
    """An installed distribution."""

    version: str  # with its commit or its archive's digest, if it did not come from an index
    requires: list[str]
    from_folder: bool  # whether it was installed from a local folder, as by `pip install -e`


@functools.cache
def entry_points() -> importlib.metadata.EntryPoints:
    return importlib.metadata.entry_points(group=PROJECT)


@functools.cache
def host_packages() -> frozenset[str]:
    """The top-level names of zoo and of the installed plugins."""
    return frozenset({"zoo", *(each.module.partition(".")[0] for each in entry_points())})


@functools.cache
def own_packages() -> set[str]:
    """The top-level names of zoo and of the plugins that come with it."""
    own = (each for each in entry_points() if each.dist and each.dist.name == DISTRIBUTION)
    return {"zoo", *(each.module.partition(".")[0] for each in own)}


def in_site_packages(path: str) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(Path(path).parts)


@functools.cache
def library_versions(package: str, origin: str | None) -> dict[str, str]:
    """The versions of a published package and of all its dependencies, or {} for other code.

    zoo, its plugins and any package that requires zoo count as other code, because they depend on
    far more than one run uses.
    """
    if package in host_packages() or not in_site_packages(origin or ""):
        return {}
    pending = [package] if release(package) else list(distributions_by_package().get(package, []))
    own = list(filter(None, map(release, pending)))
    if any(each.from_folder or DISTRIBUTION in each.requires for each in own):
        return {}
    versions: dict[str, str] = {}
    while pending:
        name = normalised(pending.pop())
        if name not in versions and (found := release(name)):
            versions[name] = found.version
            pending += found.requires
    return versions


def version_of(name: str) -> str | None:
    found = release(name)
    return found.version if found else None


def normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


distributions_by_package = functools.cache(importlib.metadata.packages_distributions)


@functools.cache
def release(name: str) -> Release | None:
    try:
        found = importlib.metadata.distribution(name)
    except importlib.metadata.PackageNotFoundError:
        return None
    metadata, origin = found.metadata, json.loads(found.read_text("direct_url.json") or "{}")
    lines = [line for line in metadata.get_all("Requires-Dist", []) if "extra ==" not in line]
    commit = origin.get("vcs_info", {}).get("commit_id")
    build = commit or origin.get("archive_info", {}).get("hash")
    return Release(
        f"{metadata['Version']} ({build[-12:]})" if build else metadata["Version"],
        [normalised(re.split(r"[^\w.-]", line)[0]) for line in lines],
        "dir_info" in origin,
    )


def forget() -> None:
    """Clear the cached look-ups, because a notebook can install packages between two calls."""
    for cached in (
        entry_points,
        host_packages,
        library_versions,
        distributions_by_package,
        release,
    ):
        cached.cache_clear()
