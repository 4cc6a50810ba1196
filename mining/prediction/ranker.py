"""A network of one hidden layer, which turns the candidates' clues into probabilities.

It only corrects the blend of the contexts, and starts from no correction. So with few examples
to learn from, its answer is the blend. It knows no page by name.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from mining.jit.intrinsics import in_huge_pages
from mining.jit.kernels import Floats, Ints, Longs, Reals, inlined, kernel, long, subroutine
from mining.prediction.clues import CANDIDATES, CLUES, OTHER, Counts, describe, new_path

HIDDEN = 16
BIAS, OUTPUT = 0, CLUES  # a hidden unit's row has these, and between them a weight for each clue
BATCH = 8  # examples
EPOCHS, MOST_BATCHES = 4, 8_000
RATE, DECAY = 0.01, 0.002
LEVELS, LEAST_RISE = 10, 0.01
PRIOR_GUESSES = 50.0  # at each level, which are taken to have been right

_vectorised = partial(subroutine, fastmath=True)  # a sum may be added up in any order


class Examples(NamedTuple):
    clues: Floats  # by batch, by clue, and by candidate of each example in turn
    came: Ints  # by example: the number of the candidate that came


@kernel
def examples_at(counts: Counts, steps: Ints, moves: Longs) -> Examples:
    """As many whole batches as the moves fill."""
    batches, path = len(moves) // BATCH, new_path()
    clues = in_huge_pages(np.empty((batches, CLUES, BATCH * CANDIDATES), np.float32))
    came = np.full(batches * BATCH, OTHER, np.int32)
    for example in range(len(came)):
        at, first = moves[example], example % BATCH * CANDIDATES
        describe(counts, steps, at, path, clues[example // BATCH], first)
        for number in range(CANDIDATES):
            if path.candidate[number] == steps[at]:
                came[example] = number
    return Examples(clues, came)


class Ranker(NamedTuple):
    weights: Floats
    levels: Reals  # how often the network's 0, 0.1, 0.2 and so on came true

    @staticmethod
    def fit(parts: list[Examples]) -> Ranker:
        """The weights under which what came was likeliest."""
        random, levels = np.random.default_rng(0), UNTAUGHT.levels.copy()
        weights = random.normal(0, 0.3, UNTAUGHT.weights.shape).astype(np.float32)
        weights[:, OUTPUT] = 0
        columns = zip(*parts, strict=True)
        examples = Examples(*map(np.concatenate, columns)) if parts[1:] else parts[0]
        order = np.concatenate([random.permutation(len(examples.clues)) for _ in range(EPOCHS)])
        _descend(weights, examples, order[:MOST_BATCHES])
        levels[1:] += _errors(weights, examples)[1:]
        rise = np.maximum(np.diff(levels), LEAST_RISE)  # so that the order of pages stays
        levels[1:] = np.cumsum(rise)
        return Ranker(weights, levels / max(levels[-1], 1))


UNTAUGHT = Ranker(np.zeros((HIDDEN, CLUES + 1), np.float32), np.linspace(0, 1, LEVELS + 1))


@kernel
def rank(
    counts: Counts, ranker: Ranker, steps: Ints, moves: Longs, limit: int
) -> tuple[Ints, Floats]:
    """For each move, the likeliest steps and their probabilities. `START` fills a short list."""
    path, clues = new_path(), np.empty((CLUES, CANDIDATES), np.float32)
    hidden, score = np.empty((HIDDEN, CANDIDATES), np.float32), np.empty(CANDIDATES, np.float32)
    step = np.empty((len(moves), limit), np.int32)
    probability = np.empty((len(moves), limit), np.float32)
    for move, at in enumerate(moves):
        describe(counts, steps, at, path, clues, long(0))
        _forward(ranker.weights, clues, hidden, score)
        _calibrate(ranker.levels, score)
        for place in range(limit):
            best = OTHER
            for number in range(CANDIDATES):
                best = number if score[number] > score[best] else best
            step[move, place], probability[move, place] = path.candidate[best], score[best]
            score[best] = 0
    return step, probability


@subroutine
def _calibrate(levels: Reals, score: Floats) -> None:
    score[OTHER], total = 0, 0.0
    for number in range(CANDIDATES):
        level, past = _between_levels(score[number])
        score[number] = levels[level] + past * (levels[level + 1] - levels[level])
        total += score[number]
    for number in range(CANDIDATES):
        score[number] /= max(total + 1e-6, 1)


@kernel
def _errors(weights: Floats, examples: Examples) -> Reals:
    """By how much the guesses near each level came true more often than they said."""
    hidden = np.empty((HIDDEN, BATCH * CANDIDATES), np.float32)
    score = np.empty(BATCH * CANDIDATES, np.float32)
    error, guesses = np.zeros(LEVELS + 1), np.full(LEVELS + 1, PRIOR_GUESSES)
    for batch in range(len(examples.clues)):
        _forward(weights, examples.clues[batch], hidden, score)
        for column in range(len(score)):
            example, number = divmod(column, CANDIDATES)
            if number != OTHER:
                own = (examples.came[batch * BATCH + example] == number) - score[column]
                level, past = _between_levels(score[column])
                for near, weight in ((level, 1 - past), (level + 1, past)):
                    error[near] += weight * own
                    guesses[near] += weight
    error /= guesses
    return error


@inlined
def _between_levels(probability: float) -> tuple[int, float]:
    level = min(int(probability * LEVELS), LEVELS - 1)
    return level, probability * LEVELS - level


@kernel
def _descend(weights: Floats, examples: Examples, order: Longs) -> None:
    """Adam, at a rate that rises quickly and then falls to 0."""
    hidden = np.empty((HIDDEN, BATCH * CANDIDATES), np.float32)
    error = np.empty(BATCH * CANDIDATES, np.float32)
    slope, mean, square = np.zeros_like(weights), np.zeros_like(weights), np.zeros_like(weights)
    for turn, batch in enumerate(order):
        _forward(weights, examples.clues[batch], hidden, error)
        for example in range(BATCH):
            error[example * CANDIDATES + examples.came[batch * BATCH + example]] -= 1
        _backward(weights, examples.clues[batch], hidden, error, slope)
        rate = RATE * min(turn / 50, 1 - turn / len(order))
        for unit in range(HIDDEN):
            for at in range(CLUES + 1):
                own = slope[unit, at] + DECAY * weights[unit, at]
                mean[unit, at] += 0.1 * (own - mean[unit, at])
                square[unit, at] += 0.01 * (own * own + 1e-6 - square[unit, at])
                weights[unit, at] -= rate * mean[unit, at] / (np.sqrt(square[unit, at]) + 0.001)


@_vectorised
def _forward(weights: Floats, clues: Floats, hidden: Floats, score: Floats) -> None:
    """Leaves the candidates' probabilities in `score`."""
    columns = len(score)
    for column in range(columns):
        score[column] = clues[0, column]
    for unit in range(HIDDEN):
        for column in range(columns):
            hidden[unit, column] = weights[unit, BIAS]
        for clue in range(1, CLUES):
            weight = weights[unit, clue]
            for column in range(columns):
                hidden[unit, column] += weight * clues[clue, column]
        weight = weights[unit, OUTPUT]
        for column in range(columns):
            hidden[unit, column] = max(hidden[unit, column], np.float32(0))
            score[column] += weight * hidden[unit, column]
    for first in range(0, columns, CANDIDATES):
        _softmax(score, first, first + CANDIDATES)


@_vectorised
def _softmax(score: Floats, first: int, end: int) -> None:
    top, total = score[first], np.float32(0)
    for column in range(first, end):
        top = max(top, score[column])
    for column in range(first, end):
        below = score[column] - top
        score[column] = np.exp(below) if below > -20 else 0  # denormal numbers are slow
        total += score[column]
    for column in range(first, end):
        score[column] /= total


@_vectorised
def _backward(weights: Floats, clues: Floats, hidden: Floats, error: Floats, slope: Floats) -> None:
    for unit in range(HIDDEN):
        output, bias, weight = np.float32(0), np.float32(0), weights[unit, OUTPUT]
        for column in range(len(error)):
            output += error[column] * hidden[unit, column]
            hidden[unit, column] = weight * error[column] * np.float32(hidden[unit, column] > 0)
            bias += hidden[unit, column]
        slope[unit, OUTPUT], slope[unit, BIAS] = output, bias
        for clue in range(1, CLUES):
            total = np.float32(0)
            for column in range(len(error)):
                total += hidden[unit, column] * clues[clue, column]
            slope[unit, clue] = total
