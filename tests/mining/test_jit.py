import os
import subprocess
import sys
from typing import NamedTuple

import numpy as np

from mining.jit.kernels import kernel

KERNEL = """
import sys
from mining.jit.kernels import kernel
from steps import answer

@kernel
def run():
    return answer()

print(run(), "numba" in sys.modules)
"""
STEP = "from mining.jit.kernels import subroutine\n\n@subroutine\ndef answer():\n    return {}\n"


def test_a_kernel_is_kept_until_a_step_in_another_file_changes(tmp_path):
    def run(answer):
        (tmp_path / "steps.py").write_text(STEP.format(answer))
        return subprocess.check_output([sys.executable, tmp_path / "main.py"], text=True).split()

    (tmp_path / "main.py").write_text(KERNEL)
    assert [run(1), run(1), run(20)] == [["1", "True"], ["1", "False"], ["20", "True"]]


CALLS = """
import sys
import numpy as np
from mining.jit.kernels import kernel

@kernel
def inner(size):
    if size < 0:
        raise ValueError("too small")
    return np.arange(size)

@kernel
def outer(size):
    return inner(size).sum()

try:
    inner(-1)
except ValueError as error:
    print(error, inner(3), "numba" in sys.modules)
if sys.argv[1:]:
    print(outer(5))
"""


def test_a_kept_kernel_runs_without_the_compiler_and_a_new_one_can_call_it(tmp_path):
    def run(*more):
        return subprocess.check_output([sys.executable, tmp_path / "main.py", *more], text=True)

    (tmp_path / "main.py").write_text(CALLS)
    assert run() == "too small [0 1 2] True\n"
    assert run("outer") == "too small [0 1 2] False\n10\n"


def test_a_constant_index_still_counts_from_the_end():
    @kernel
    def pick(values, index):
        return values[-1], values[index], values[index:-1].sum(), values[index - 2 :].sum()

    assert pick(np.array([1, 20, 300]), 1) == (300, 20, 20, 300)


def test_a_damaged_file_or_a_folder_that_cannot_be_written_only_costs_a_compilation(tmp_path):
    def run(cache):
        variables = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
        command = [sys.executable, tmp_path / "main.py"]
        return subprocess.check_output(command, text=True, env=variables).split()

    (tmp_path / "main.py").write_text(KERNEL)
    (tmp_path / "steps.py").write_text(STEP.format(7))
    run(tmp_path / "cache")
    [file] = (tmp_path / "cache").iterdir()
    file.write_bytes(file.read_bytes()[:500])
    assert [run(file.parent), run(file.parent)] == [["7", "True"], ["7", "False"]]
    assert run(file / "no folder") == ["7", "True"]


class Scaled(NamedTuple):
    values: np.ndarray
    factor: float


def test_each_combination_of_types_gets_its_own_machine_code():
    @kernel
    def last(scaled):
        return scaled.values[-1] * scaled.factor

    values = np.arange(5)
    given = [(values, 2), (values, 0.5), (values[::2], 3), (values.astype(np.int8), 2)]
    assert [last(Scaled(*pair)) for pair in given] == [8, 2.0, 12, 8]
    assert last(Scaled(values.reshape(1, 5), 2)).tolist() == [0, 2, 4, 6, 8]
