"""Puts questions to visits by their routes' names, and gives what the routes would send."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from mining import Refusal, TooManyPatterns, questions
from mining.asking.source import Source
from streams.rendering import as_json

type Ask = Callable[[str, Mapping[str, Any]], Any]  # raises `Refusal`


def asker_of(source: Source, progress: Callable[[float], None]) -> Ask:
    def ask(name: str, values: Mapping[str, Any]) -> Any:
        question = questions.load(name)
        given = {
            a: values[own.name] for a, own in question.parameters.items() if own.name in values
        }
        try:
            return json.loads(as_json(question.ask(source, given, progress)))
        except TooManyPatterns as error:
            raise Refusal(str(error)) from None

    return ask
