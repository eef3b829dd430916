"""`zoo new`: writes a plugin package from the files in `templates/`."""

import importlib.metadata
import importlib.util
import keyword
import re
import shutil
import string
import sys
from pathlib import Path

import gymnasium

from zoo.interface.errors import BadInput
from zoo.registry.plugins import Registry

NAME = re.compile(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*")
MAX_LENGTH = 64
TEMPLATES = Path(__file__).with_name("templates")


def scaffold(kind: str, name: str, registry: Registry) -> str:
    """Write a package in ./name. Return the name of its agent or the id of its environment."""
    check_spelling(kind, name)
    words = re.split(r"[-_]", name)
    module, title = "_".join(words).lower(), "".join(w[0].upper() + w[1:] for w in words)
    env_id = name if re.search(r"-v\d+$", name) else f"{name}-v0"
    subject, suffix = (name, "Agent") if kind == "agent" else (env_id, "Env")
    folder = Path(name)
    if folder.exists() or folder.is_symlink():
        raise BadInput(f"{folder} exists already. Give another name, or move it away.")
    if clash := find_clash(module, subject, registry):
        raise BadInput(f"'{name}' is taken: {clash}. Try `zoo new {kind} my-{name}`.")
    fields = {"name": name, "module": module, "subject": subject}
    fields["cls"] = title.removesuffix(suffix) + suffix
    files = {
        folder / path.replace("MODULE", module): string.Template(text).substitute(fields)
        for part in ("package", kind)
        for path, text in read_templates(TEMPLATES / part).items()
    }
    write_all(folder, files)
    return subject


def check_spelling(kind: str, name: str) -> None:
    if NAME.fullmatch(name) and len(name) <= MAX_LENGTH:
        return
    tidy = "-".join(re.findall(r"[A-Za-z0-9]+", name))[: MAX_LENGTH - 3].rstrip("-") or kind
    example = tidy if tidy[0].isalpha() and tidy != kind else f"my-{tidy}"
    raise BadInput(
        f"{name!r} cannot name a package. Use up to {MAX_LENGTH} letters and digits, a letter "
        f"first, with - or _ between words, as in `zoo new {kind} {example}`."
    )


def find_clash(module: str, subject: str, registry: Registry) -> str | None:
    if subject.casefold() in registry.agents:
        return "an installed agent has that name"
    if subject.casefold() in map(str.casefold, gymnasium.registry):
        return f"{subject} is registered with Gymnasium"
    if keyword.iskeyword(module):
        return f"'{module}' is a Python keyword"
    if module in (*sys.stdlib_module_names, "src", "tests") or is_installed(module):
        return f"there is a module '{module}'"
    if any(importlib.metadata.distributions(name=module)):
        return "installing it would replace the package of that name"
    return None


def is_installed(module: str) -> bool:
    """Ignore a file in the current folder, which may be the plugin that is being packaged."""
    spec = importlib.util.find_spec(module)
    places = spec and (spec.submodule_search_locations or [spec.origin or ""])
    return any(Path(place).parent != Path.cwd() for place in places or ())


def read_templates(folder: Path) -> dict[str, str]:
    """Return each template's text by path. The suffix `.in` hides it from linters."""
    return {
        str(path.relative_to(folder).with_suffix("")): path.read_text(encoding="utf-8")
        for path in folder.rglob("*.in")
    }


def write_all(folder: Path, files: dict[Path, str]) -> None:
    made = False
    try:
        folder.mkdir()
        made = True
        for path, text in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
    except OSError as error:
        if made:
            shutil.rmtree(folder, ignore_errors=True)
        raise BadInput(f"cannot write {folder}: {error.strerror}") from None
