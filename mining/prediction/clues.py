"""Which pages may come next, and what speaks for each of them."""

from typing import NamedTuple

import numpy as np

from mining.jit.kernels import Floats, Ints, inlined, kernel, long, subroutine
from mining.prediction.contexts import (
    ABSENT,
    DEPTH,
    RANKED,
    ROOT,
    ContextTree,
    blend,
    child,
    count_of,
    grow,
    share_of,
    trust,
)
from mining.prediction.steps import START

OTHER = 0  # the candidate that stands for every page that is none
CANDIDATES = 24
MEMORY = 64  # the steps of a path that count
RECENT = 5  # and those whose followers do
PATH_CLUES, PAGE_CLUES = 6, 18
CLUES = 1 + PATH_CLUES + PAGE_CLUES  # the first is the logarithm of the blended probability
_IMPOSSIBLE = -30.0  # as that logarithm


class Counts(NamedTuple):
    next: ContextTree  # what came straight after each context
    later: ContextTree  # what came two steps after each page

    @staticmethod
    def of(steps: Ints, kinds: int, depth: int = DEPTH) -> Counts:
        return Counts(grow(steps, kinds, 1, depth), grow(steps, kinds, 2, 2))


class Path(NamedTuple):
    """A visit so far. Each array is by the number of steps back, so its last page is at 1."""

    step: Ints
    context: Ints  # the node of all the steps from there on
    next: Ints  # that of the one page, in `Counts.next`; at 0, that of `START`
    later: Ints  # and in `Counts.later`
    candidate: Ints  # but this holds steps, and `START` where there are no more


@kernel
def new_path() -> Path:
    step, candidate = np.zeros(MEMORY + 2, np.int32), np.zeros(CANDIDATES, np.int32)
    nodes = np.zeros((3, RECENT + 1), np.int32)
    return Path(step, nodes[0], nodes[1], nodes[2], candidate)


@subroutine
def describe(counts: Counts, steps: Ints, at: int, path: Path, clues: Floats, first: int) -> None:
    """Choose the candidates for `steps[at]`, and write a column of clues for each, from `first`."""
    length = _read(counts, steps, at, path)
    chosen = _choose(counts, path, length)
    about_path, left = _about_path(counts.next, path, length), 1.0
    moves = _moves_elsewhere(counts.next, path) + CANDIDATES / 2  # each has half a move more
    for number in range(CANDIDATES):
        column = first + number
        for clue in range(CLUES):
            clues[clue, column] = 0
        for clue in range(PATH_CLUES):
            clues[1 + clue, column] = about_path[clue]
        clues[0, column], clues[PATH_CLUES, column] = _IMPOSSIBLE, number == OTHER
        if OTHER < number < chosen:
            blended, about_page = _about_page(
                counts, path, length, moves, long(path.candidate[number])
            )
            for clue in range(PAGE_CLUES):
                clues[1 + PATH_CLUES + clue, column] = about_page[clue]
            clues[0, column] = np.log(np.float32(blended))
            left -= blended
    clues[0, first + OTHER] = np.log(max(left, 1e-4))
    clues[1 + PATH_CLUES, first + OTHER] = _scaled(max(left, 0.0))


@subroutine
def _read(counts: Counts, steps: Ints, at: int, path: Path) -> int:
    """Gives the number of pages in the path."""
    length = 0
    while length < MEMORY and steps[at - 1 - length] != START:
        path.step[length + 1] = steps[at - 1 - length]
        length += 1
    path.step[length + 1], path.next[0] = START, child(counts.next, long(ROOT), long(START))
    for back in range(1, RECENT + 1):
        step, shorter = long(path.step[back]), long(path.context[back - 1])
        path.context[back] = child(counts.next, shorter, step) if back <= length + 1 else ABSENT
        path.next[back] = child(counts.next, long(ROOT), step) if back <= length else ABSENT
        path.later[back] = child(counts.later, long(ROOT), step) if back <= length else ABSENT
    return length


@subroutine
def _choose(counts: Counts, path: Path, length: int) -> int:
    """A few pages from each source, and then more from the broadest. Gives their number."""
    chosen = long(OTHER + 1)
    for back in range(DEPTH, 0, -1):
        chosen = _offer_followers(counts.next, path.context[back], max(8 // back, 3), path, chosen)
    for back in range(2, min(length, RECENT) + 1):
        chosen = _offer(path.step[back], path, chosen)
    chosen = _offer_followers(counts.next, path.next[2], long(4), path, chosen)
    chosen = _offer_followers(counts.later, path.later[2], long(4), path, chosen)
    chosen = _offer_followers(counts.next, path.context[0], long(3), path, chosen)
    for node in (path.context[1], path.next[2], path.context[0]):
        chosen = _offer_followers(counts.next, node, long(RANKED), path, chosen)
    for number in range(chosen, CANDIDATES):
        path.candidate[number] = START
    return chosen


@subroutine
def _offer_followers(tree: ContextTree, node: int, most: int, path: Path, chosen: int) -> int:
    if node != ABSENT:
        first = tree.followers.start[node]
        for at in range(first, min(first + most, tree.followers.start[node + 1])):
            chosen = _offer(tree.followers.step[at], path, chosen)
    return chosen


@inlined
def _offer(step: int, path: Path, chosen: int) -> int:
    is_ruled_out = chosen == CANDIDATES or step == path.step[1]
    for number in range(chosen):
        is_ruled_out |= path.candidate[number] == step
    if is_ruled_out:
        return chosen
    path.candidate[chosen] = step
    return chosen + 1


@inlined
def _moves_elsewhere(tree: ContextTree, path: Path) -> int:
    """The steps that are no entry, and not to the page that the path is on."""
    entry, last = long(path.next[0]), long(path.step[1])
    if entry == ABSENT:
        return 0
    to_last = count_of(tree, long(ROOT), last) - count_of(tree, entry, last)
    return long(tree.total[ROOT] - tree.total[entry]) - to_last


@inlined
def _about_path(tree: ContextTree, path: Path, length: int) -> tuple[float, ...]:
    looked_at, returns = min(length, 12), 0
    for back in range(1, looked_at + 1):
        is_return = False
        for before in range(back + 1, length + 1):
            is_return |= path.step[before] == path.step[back]
        returns += is_return
    return (
        np.log(max(length, 1)) / 2,
        2 * returns / max(looked_at, 1),  # whether this visitor goes back to pages
        1.0 * (length > 2 and path.step[3] == path.step[1]),  # and just has
        trust(tree, long(path.context[1])),
        trust(tree, long(path.context[2])),
        0.0,  # set for the candidate `OTHER`
    )


@inlined
def _about_page(
    counts: Counts, path: Path, length: int, moves: float, page: int
) -> tuple[float, tuple[float, ...]]:
    """The page's probability by the blend of the contexts, and its clues."""
    tree, last, root = counts.next, long(path.step[1]), long(ROOT)
    entries = count_of(tree, long(path.next[0]), page)
    overall = (count_of(tree, root, page) - entries + 0.5) / moves
    after_one = blend(tree, long(path.context[1]), page, overall)
    blended = after_two = blend(tree, long(path.context[2]), page, after_one)
    next_to_earlier = later_than_earlier = 0.0
    for back in range(3, RECENT + 1):
        blended = blend(tree, long(path.context[back]), page, blended)
        next_to_earlier += share_of(tree, long(path.next[back]), page)
        later_than_earlier += share_of(counts.later, long(path.later[back]), page)
    earlier = max(min(length, RECENT) - 2, 1)
    seen, seen_back, followed_last = 0, 0, False
    for back in range(length, 1, -1):
        if path.step[back] == page:
            seen, seen_back = seen + 1, back
            followed_last |= path.step[back + 1] == last
    return blended, (
        _scaled(blended),
        2 * blended,
        _scaled(10 * overall),
        _scaled(10 * entries / moves),
        _scaled(after_one),
        _scaled(after_two),
        _scaled(count_of(tree, long(path.context[1]), page) / 1000),
        _scaled(share_of(tree, long(path.next[2]), page)),  # the back button is in no log
        _scaled(share_of(counts.later, long(path.later[2]), page)),
        _scaled(next_to_earlier / earlier),
        _scaled(later_than_earlier / earlier),
        _scaled(share_of(tree, child(tree, root, page), last)),  # the way back
        1.0 * (seen > 0),
        _scaled(seen / 100),
        1.0 * (seen_back == 2),
        2 / np.sqrt(seen_back) if seen else 0.0,
        1.0 * followed_last,
        1.0 * (seen > 0 and path.step[length] == page),  # the visit's entry
    )


@inlined
def _scaled(share: float) -> float:
    """A logarithm that is 0 at 0, and under 2 at 1."""
    return np.log(np.float32(1 + 1000 * share)) / 4.0 if share else 0.0
