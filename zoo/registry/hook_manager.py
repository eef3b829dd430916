"""Has pluggy validate, order and call the plugins' hooks."""

from collections.abc import Iterable
from types import ModuleType
from typing import Any

import pluggy

from zoo.importing.installed import host_packages
from zoo.interface import hooks
from zoo.interface.errors import BadInput, suggest

HOOKS = [name for name in vars(hooks) if name.startswith("zoo_")]


class HookManager(pluggy.PluginManager):
    """The hooks of some plugins' modules. Earlier ones are asked first, after any `tryfirst`."""

    def __init__(self, modules: Iterable[object]) -> None:
        super().__init__(hooks.PROJECT)
        self.add_hookspecs(hooks)
        for module in reversed(list(modules)):  # pluggy calls the last one first
            self.register(module, str(id(module)))

    def parse_hookimpl_opts(self, plugin: Any, name: str) -> pluggy.HookimplOpts | None:
        """Leave out the hooks that `from zoo_classic import *` brings into a user's file."""
        options = super().parse_hookimpl_opts(plugin, name)
        if options is None:
            if name in HOOKS:
                raise BadInput(f"'{name}' needs the decorator @zoo.hookimpl")
            return None
        if (hook := options.get("specname") or name) not in HOOKS:
            raise BadInput(f"there is no hook '{hook}'. {suggest(hook, HOOKS)}")
        is_users_file = isinstance(plugin, ModuleType) and not is_installed(plugin.__name__)
        return None if is_users_file and is_installed(getattr(plugin, name).__module__) else options

    def implementers(self, hook: str) -> list[object]:
        """The modules that implement a hook, in the order in which they are asked."""
        return [each.plugin for each in reversed(getattr(self.hook, hook).get_hookimpls())]

    def first_answer(self, hook: str, **arguments: Any) -> tuple[Any, object]:
        """The answer and its module. pluggy does not say who answered, so each is asked alone."""
        for module in self.implementers(hook):
            alone = self.subset_hook_caller(hook, self.get_plugins() - {module})
            if (answer := alone(**arguments)) is not None:
                return answer, module
        return None, None


def is_installed(module: str) -> bool:
    return module.partition(".")[0] in host_packages()
