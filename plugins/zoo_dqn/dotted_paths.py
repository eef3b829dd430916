"""Checks a path such as `nets.Wide` by reading its module, as running it would import PyTorch."""

import importlib.util
import symtable
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any


def split(path: str) -> tuple[str, str]:
    """The module and the name in it, from `module.name` or `module:name`."""
    module, _, name = path.replace(":", ".").rpartition(".")
    return module, name


def find_module(module: str) -> ModuleSpec | None:
    """Find a module without importing its parent packages, as `find_spec` alone would."""
    package, _, last = module.rpartition(".")
    if not package:
        return importlib.util.find_spec(module)
    parent = find_module(package)
    folders = parent and parent.submodule_search_locations
    return PathFinder.find_spec(last, list(folders)) if folders else None


def check_defined(path: str) -> None:
    """Raise ValueError unless the module exists and may define the name."""
    module, name = split(path)
    spec: Any = find_module(module)
    if spec is None or spec.origin is None:
        raise ValueError(f"there is no module '{module}', installed or beside this file")
    if not spec.origin.endswith(".py"):
        return
    source = importlib.util.decode_source(spec.loader.get_data(spec.origin))
    try:
        symbols = symtable.symtable(source, spec.origin, "exec").get_symbols()
    except SyntaxError as error:
        raise ValueError(f"'{module}' has a syntax error: {error}") from None
    names = {each.get_name() for each in symbols if each.is_assigned() or each.is_imported()}
    if not ({name, "__getattr__"} & names or "import *" in source):
        own = [each.get_name() for each in symbols if each.is_namespace()]
        raise ValueError(f"'{module}' has no '{name}'. It defines: {', '.join(own) or 'nothing'}")
