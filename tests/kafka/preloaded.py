"""What forked workers share: the imports, and the kernels loaded."""

import gc

from streams.runtime import worker  # noqa: F401
from tests.mining.traffic import browsing
from tests.web.served import Served

served = Served()
for seed in range(3):
    served.add([visit for visit in browsing(seed, 2000, "abcdefgh") if visit])
gc.freeze()
