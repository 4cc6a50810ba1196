"""Makes a route under `/api/sites/{site}` of each question in `mining.questions`."""

import os
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from inspect import Parameter as Argument
from inspect import Signature
from threading import Semaphore
from time import monotonic, sleep
from typing import Annotated, Any, Literal

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette.routing import Match
from starlette.types import Scope as Asgi

from mining import Refusal, TooManyPatterns, questions
from mining.asking.definition import Parameter, Question
from mining.asking.scope import Scope
from mining.row_groups import Outdated
from streams.rendering import as_csv, as_json
from streams.stages.miner.memory import available_bytes
from streams.stages.tasks import Unavailable
from streams.web.sites import find_site
from streams.web.switching import Switching

TRIES = 4
MAX_REPEATS = 100  # of one parameter
FORMAT = Parameter("csv sends the answer's table.", Literal["json", "csv"], name="format")

# Kernels release the GIL, so what a query takes from mining is a core. Half are left to it.
_turns = Semaphore(max(1, (os.process_cpu_count() or 1) // 2))
_switching = Switching()


class Reason(BaseModel):
    detail: str


class _Costly(Exception):
    """The question has work to do, which may not hold up the event loop."""


class _Shortcut(APIRoute):
    """Takes the requests that have no other parameters than its few, and leaves the rest.

    FastAPI spends longer on the absent parameters of a scope than a quick question takes.
    """

    @cached_property
    def _names(self) -> set[bytes]:
        return {b"", *(field.alias.encode() for field in self.dependant.query_params)}

    def matches(self, scope: Asgi) -> tuple[Match, Asgi]:
        names = {pair.partition(b"=")[0] for pair in scope["query_string"].split(b"&")}
        return super().matches(scope) if names <= self._names else (Match.NONE, {})


def router() -> APIRouter:
    reasons = {
        400: "The question cannot be answered exactly as it stands; `detail` says why.",
        404: "There is no such site.",
        504: "The question took too long.",
    }
    responses: dict[int | str, dict[str, Any]] = {
        status: {"model": Reason, "description": why} for status, why in reasons.items()
    }
    responses[200] = {"content": {"text/csv": {}}}
    router = APIRouter(prefix="/api/sites/{site}", responses=responses)
    for question in questions.every():
        if question.is_quick:
            own = {n: p for n, p in question.parameters.items() if n not in Scope.__annotations__}
            router.add_api_route(
                f"/{question.name}",
                route_of(replace(question, parameters=own)),
                include_in_schema=False,
                route_class_override=_Shortcut,
            )
        router.get(
            f"/{question.name}",
            name=question.name,
            summary=question.summary,
            description=question.description,
            response_model=question.answer_type,
        )(route_of(question))
    return router


def route_of(question: Question) -> Callable[..., Awaitable[Response]]:
    served = {name: own for name, own in question.parameters.items() if own.is_served}
    served["format"] = FORMAT

    async def route(request: Request, site: str, format: str | None, **values: Any) -> Response:
        _check_names(request, served)
        given = {name: value for name, value in values.items() if value is not None}

        def in_turn() -> Response:
            with _in_turn(request.app.state.settings.query_seconds) as progress:
                answer = _answer(request, site, question, given, progress)
            return _sent(answer, format)

        # Beside busy tasks, going to another thread and back takes longer than a quick answer.
        if question.is_quick and given.keys().isdisjoint(Scope.__annotations__):
            _switching.quicken()
            with suppress(_Costly):
                return _sent(_answer(request, site, question, given, _not_here), format)
        return await run_in_threadpool(in_turn)

    own = [("request", Request), ("site", str)]
    arguments = [Argument(name, Argument.KEYWORD_ONLY, annotation=hint) for name, hint in own]
    arguments += (_argument(name, parameter) for name, parameter in served.items())
    route.__signature__ = Signature(arguments)  # type: ignore[attr-defined]
    return route


def _not_here(_: float) -> None:
    raise _Costly


def _sent(answer: Any, format: str | None) -> Response:
    if isinstance(answer, Response):
        return answer
    if format == "csv":
        return Response(as_csv(answer), media_type="text/csv")
    return Response(as_json(answer), media_type="application/json")


def _answer(
    request: Request,
    site: str,
    question: Question,
    values: dict[str, Any],
    progress: Callable[[float], None],
) -> Any:
    def before_reading(size: int) -> None:
        if size > available_bytes() / 4:
            raise Refusal("this much history does not fit in memory; ask about a shorter span")
        progress(0)

    for _ in range(TRIES):
        source = replace(find_site(request, site), before_reading=before_reading)
        try:
            return question.ask(source, values, progress)
        except (Refusal, TooManyPatterns) as error:
            raise HTTPException(400, str(error)) from None
        except Outdated:
            sleep(0.05)
    raise Unavailable("this site's history is being rewritten")


def _argument(name: str, parameter: Parameter) -> Argument:
    """What FastAPI reads the value, and the OpenAPI entry, from."""
    kind: Any = list[str] if parameter.many else parameter.kind
    query = Query(
        alias=parameter.name,
        description=parameter.help,
        ge=parameter.least,
        le=parameter.most,
        max_length=MAX_REPEATS if parameter.many else None,
    )
    default = Argument.empty if parameter.is_required else parameter.default
    hint: Any = Annotated[kind | None if default is None else kind, query]
    return Argument(name, Argument.KEYWORD_ONLY, annotation=hint, default=default)


def _check_names(request: Request, parameters: dict[str, Parameter]) -> None:
    """A parameter that is misspelt, or repeated in vain, would answer another question."""
    known = {parameter.name: parameter for parameter in parameters.values()}
    for name in request.query_params:
        if name not in known:
            raise HTTPException(
                422, f"there is no parameter {name!r}; there are {', '.join(known)}"
            )
        if not known[name].many and len(request.query_params.getlist(name)) > 1:
            raise HTTPException(422, f"give {name} only once")


@contextmanager
def _in_turn(seconds: float) -> Iterator[Callable[[float], None]]:
    """Gives a `progress` that first waits for a turn to mine, and stops it when the time is up."""
    deadline, has_turn = monotonic() + seconds, False

    def progress(_: float) -> None:
        nonlocal has_turn
        has_turn = has_turn or _turns.acquire(timeout=seconds)
        if not has_turn or monotonic() > deadline:
            raise HTTPException(
                504, "this took too long; ask for a higher support or a shorter span"
            )

    try:
        yield progress
    finally:
        if has_turn:
            _turns.release()
