"""A command group that imports a command only when it is called."""

from importlib import import_module
from typing import Any

import typer
from typer.core import TyperGroup


def lazy_group(commands: dict[str, str]) -> type[TyperGroup]:
    """`commands` maps a name to `module:attribute`, which is a command function or a `typer.Typer`."""

    class LazyGroup(TyperGroup):
        def list_commands(self, ctx: Any) -> list[str]:
            return list(commands)

        def get_command(self, ctx: Any, name: str) -> Any:
            if name not in commands:
                return None
            module, _, attribute = commands[name].partition(":")
            target = getattr(import_module(module), attribute)
            if not isinstance(target, typer.Typer):
                function, target = target, typer.Typer(add_completion=False)
                target.command(name)(function)
            command = typer.main.get_command(target)
            command.name = name
            return command

    return LazyGroup
