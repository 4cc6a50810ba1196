"""For orchestrators and Prometheus."""

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel, Field

from mining.jit.notices import is_compiling
from streams.stages.catalog import STAGES
from streams.stages.tasks import Unavailable
from streams.web.proxy import across

router = APIRouter(tags=["operations"])
lags = {stage.name: across(stage.name, of="lag")(int) for stage in STAGES}


class Lag(BaseModel):
    records: int = Field(description="Records that wait to be committed, on all workers.")
    stages: dict[str, int] = Field(description="The same, for each stage.")


@router.get("/api/lag", summary="How far the workers are behind")
async def lag(request: Request) -> Lag:
    stages = {stage: sum(await of_tasks(request)) for stage, of_tasks in lags.items()}
    return Lag(records=sum(stages.values()), stages=stages)


@router.get("/healthz")
async def alive() -> dict[str, str]:
    """Answers as long as the worker runs. A worker that fails exits."""
    return {"status": "alive"} | ({"busy": "compiling"} if is_compiling() else {})


@router.get("/readyz", responses={503: {"description": "Starting, handing over or stalled."}})
async def ready(request: Request) -> dict[str, str]:
    """Answers 200 once the worker has recovered its state, while all its tasks make progress."""
    if not request.app.state.tasks.is_ready:
        raise Unavailable(request.app.state.tasks.stall)
    return {"status": "ready"}


@router.get("/metrics", response_class=Response)
def metrics() -> Response:
    """This worker's metrics, in Prometheus's text format."""
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)
