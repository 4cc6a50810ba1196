"""A question is a function of visits whose parameters describe themselves."""

import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, wraps
from typing import Annotated, Any, TypeAliasType, get_args

from mining.asking.page_names import Pages
from mining.thresholds import Share, share


class Refusal(ValueError):
    """The question cannot be answered as it stands. The message says what to change."""


@dataclass(frozen=True)
class Parameter:
    """Stands in an argument's `Annotated` type."""

    help: str
    kind: Any = str  # of one value: str, int, float, bool, `Visits`, or a `Literal` of choices
    form: str = ""  # how a value is written, such as PAGE
    many: bool = False
    check: Callable[[Any], object] | None = None  # raises ValueError
    least: int | None = None
    most: int | None = None  # over HTTP, where the asker does not own the machine
    is_served: bool = True  # over HTTP at all
    name: str = ""  # in the command and the route; by default the argument's
    default: Any = None  # there too; by default the argument's
    is_required: bool = False

    def validate(self, argument: str, value: Any) -> None:
        if self.least is not None and not (
            self.least <= value < 2**63 and self.kind(value) == value
        ):
            number = "a whole number" if self.kind is int else "a number"
            raise Refusal(f"{argument} must be {number} of at least {self.least}, not {value}")
        if get_args(self.kind) and value not in get_args(self.kind):
            choices = " or ".join(map(repr, get_args(self.kind)))
            raise Refusal(f"{argument} is {choices}, not {value!r}")
        try:
            if self.check:
                self.check(value)
        except ValueError as error:
            raise Refusal(f"{argument}: {error}") from None


def pages(help: str, name: str = "") -> Parameter:
    return Parameter(help, form="PAGE", many=True, name=name)


def count(help: str, least: int = 1, most: int = 2**31 - 1, **more: Any) -> Parameter:
    return Parameter(help, int, least=least, most=most, **more)


def duration(help: str) -> Parameter:
    return Parameter(help, float, "SECONDS", least=0)


type Path = Annotated[Pages, pages("A step; repeat it for more. * matches anything.", "page")]
type Support = Annotated[
    Share | None,
    Parameter("The least share of visits, as 0.01 or 1%.", form="SHARE", check=share),
]
type MinCount = Annotated[int | None, count("The fewest visits that must hold a pattern.")]
type PathLength = Annotated[int, count("The most pages in a path.", most=8)]
type Findings = Annotated[int, count("The most findings to give.", most=1_000)]
type Limit = Annotated[
    int | None, count("The most entries to give.", least=0, most=100_000, default=100)
]
type Offset = Annotated[int, count("Entries to skip.", least=0)]


@dataclass(frozen=True)
class Question:
    name: str
    summary: str
    function: Callable[..., Any]
    parameters: dict[str, Parameter]  # by argument
    is_quick: bool = False  # with no scope, it takes microseconds unless it calls `begin`

    @property
    def description(self) -> str:
        """The function's docstring, up to its example."""
        return (inspect.getdoc(self.function) or "").partition("\n>>>")[0].strip()

    @property
    def answer_type(self) -> Any:
        return inspect.signature(self.function).return_annotation

    @cached_property
    def _tells_progress(self) -> bool:
        return "progress" in inspect.signature(self.function).parameters

    def ask(self, visits: Any, values: dict[str, Any], progress: Callable[[float], None]) -> Any:
        if self._tells_progress:
            values = values | {"progress": progress}
        return self.function(visits, **values)


def begin(progress: Callable[[float], None] | None) -> None:
    """Say that costly work starts. A server's `progress` then waits for its turn at the cores."""
    if progress:
        progress(0)


DEFINED: dict[str, Question] = {}  # by module


def question[**Arguments, Result](
    *extended: Callable[..., Any], is_quick: bool = False
) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """Make a function its module's question. It may pass on the parameters of `extended`."""

    def decorate(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        module, asked = sys.modules[function.__module__], checked(function, *extended)
        name = module.__name__.rpartition(".")[2].replace("_", "-")
        summary = (module.__doc__ or "").partition("\n")[0]
        DEFINED[module.__name__] = Question(
            name, summary, asked, parameters_of(function, *extended), is_quick
        )
        return asked

    return decorate


def checked[**Arguments, Result](
    function: Callable[Arguments, Result], *extended: Callable[..., Any]
) -> Callable[Arguments, Result]:
    """The function, refusing the values that its parameters rule out."""
    parameters = parameters_of(function, *extended)
    in_order = list(inspect.signature(function).parameters)

    @wraps(function)
    def ask(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        for argument, value in (dict(zip(in_order, arguments, strict=False)) | options).items():
            if argument in parameters and value is not None:
                parameters[argument].validate(argument, value)
        return function(*arguments, **options)

    return ask


def parameters_of(*functions: Callable[..., Any]) -> dict[str, Parameter]:
    """Those of the arguments that have one, and of the `TypedDict` that a `**` unpacks."""
    found = {}
    for function in functions:
        for argument in inspect.signature(function).parameters.values():
            hints = {argument.name: argument.annotation}
            if argument.kind is argument.VAR_KEYWORD:
                hints = getattr(
                    next(iter(get_args(argument.annotation)), None), "__annotations__", {}
                )
            for name, hint in hints.items():
                for parameter in getattr(_unaliased(hint), "__metadata__", ()):
                    found[name] = _completed(parameter, name, argument)
    return found


def _unaliased(hint: Any) -> Any:
    return hint.__value__ if isinstance(hint, TypeAliasType) else hint


def _completed(parameter: Parameter, name: str, argument: inspect.Parameter) -> Parameter:
    has_default = argument.default is not argument.empty
    default = argument.default if has_default and not parameter.many else None
    return replace(
        parameter,
        kind=_unaliased(parameter.kind),
        name=parameter.name or name,
        default=default if parameter.default is None else parameter.default,
        is_required=not has_default and argument.kind is not argument.VAR_KEYWORD,
    )
