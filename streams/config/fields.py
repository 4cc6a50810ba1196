"""What one setting is made of, and how its value is read."""

import math
from dataclasses import dataclass, field, fields
from decimal import Decimal
from pathlib import Path
from typing import Any

import click

from streams.errors import UserError


class Share(click.ParamType):
    """A share of the whole, written 0.01 or 1%."""

    name = "share"

    def __init__(self, may_be_zero: bool = False) -> None:
        self.may_be_zero = may_be_zero

    def or_zero(self) -> Share:
        return Share(may_be_zero=True)

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        text = str(value).strip()
        try:
            share = float(Decimal(text.removesuffix("%")) / (100 if text.endswith("%") else 1))
        except ArithmeticError:
            share = math.nan
        if not (0 < share <= 1 or (share == 0 and self.may_be_zero)):
            self.fail(f"{text!r} is not a share of the whole; write it like 0.01 or 1%", param, ctx)
        return share


SHARE = Share()
COUNT = click.IntRange(min=1)
POSITIVE = click.FloatRange(min=0, min_open=True)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)


@dataclass(frozen=True)
class Setting:
    name: str
    default: Any
    help: str
    kind: click.ParamType
    secret: bool
    commas: bool

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    @property
    def option(self) -> str:
        """Its name among a command's options, where a question may have a parameter of its own."""
        return f"setting_{self.name}"

    @property
    def variable(self) -> str:
        return "WORNPATH_" + self.name.upper()

    @property
    def is_list(self) -> bool:
        return isinstance(self.default, tuple)

    @property
    def shown_default(self) -> str:
        """The default as a user would write it, or nothing if it is unset or off."""
        if self.is_list:
            return ", ".join(self.default)
        if self.default is None or self.default is False:
            return ""
        if isinstance(self.kind, Share):
            return f"{self.default * 100:g}%"
        return "true" if self.default is True else str(self.default).removesuffix(".0")

    def read(self, value: Any, where: str) -> Any:
        """Check and convert a value that was given at `where`."""
        if not self.is_list:
            return self._read_one(value, where)
        items = value if isinstance(value, list | tuple) else str(value).splitlines()
        if self.commas:
            items = [part.strip() for item in items for part in str(item).split(",")]
        return tuple(self._read_one(item, where) for item in items if item != "")

    def _read_one(self, value: Any, where: str) -> Any:
        if isinstance(value, list | dict):
            raise UserError(f"{where}: expected one value")
        try:
            converted = self.kind.convert(str(value), None, None)
        except click.BadParameter as error:
            raise UserError(f"{where}: {error.message.replace(' range.', '.')}") from None
        if isinstance(converted, float) and not math.isfinite(converted):
            raise UserError(f"{where}: {value} is not a number")
        return converted


def setting[T](
    default: T,
    help: str,
    kind: click.ParamType | None = None,
    *,
    secret: bool = False,
    commas: bool = False,
) -> T:
    """Declare a field of `Settings`. A tuple as the default makes it a list.

    `kind` checks each value; without it, the default's type does. A secret is never shown.
    A list takes a repeated flag, a TOML array or lines in the environment, and `commas` if allowed.
    """
    kind = kind or {bool: click.BOOL, int: click.INT, float: click.FLOAT}.get(type(default))
    details = {"help": help, "kind": kind or click.STRING, "secret": secret, "commas": commas}
    return field(default=default, repr=not secret, metadata=details)


def settings_of(group: type) -> dict[str, Setting]:
    return {f.name: Setting(f.name, f.default, **f.metadata) for f in fields(group)}
