"""How kernels are compiled by numba, kept, and run again without it.

kernels       the decorators, and the choice of machine code by the arguments' types
intrinsics    the instructions that numba has no name for
compiler      all that calls numba, with its pass `indexing`
on_disk       the files that keep machine code
machine_code  links it into this process
notices       tells the user that it is compiling
"""
