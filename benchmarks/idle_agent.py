"""An ordinary Faust agent that does nothing but say how many records it has seen."""

import os
import sys

import faust

brokers, topic, *milestones = sys.argv[1:]
app = faust.App(
    f"{topic}-idle",
    broker=f"kafka://{brokers}",
    web_enabled=False,
    broker_session_timeout=80,
    topic_disable_leader=True,
    datadir=os.environ["DATA_DIR"],
)


@app.agent(app.topic(topic, value_serializer="raw"))
async def do_nothing(records):
    seen, worth_saying = 0, set(map(int, milestones))
    async for _ in records:
        seen += 1
        if seen in worth_saying:
            print(seen, file=sys.__stdout__, flush=True)


app.finalize()
worker = faust.Worker(app, loglevel="error", quiet=True)
worker.spinner = None
worker.execute_from_commandline()
