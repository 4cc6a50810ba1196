"""The stages that a worker runs, in the order that data passes through them."""

from streams.stages.click_intake import ClickIntake
from streams.stages.miner import Miner
from streams.stages.stage import StageKind
from streams.stages.stitcher import Stitcher
from streams.stages.visit_intake import VisitIntake

STAGES = [
    StageKind("visit-intake", "visits", VisitIntake),
    StageKind("click-intake", "clicks", ClickIntake),
    StageKind("stitcher", "by_visitor", Stitcher),
    StageKind("miner", "by_site", Miner),
]
