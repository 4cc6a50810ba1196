"""Runs the stages on Kafka. Faust assigns, fetches and recovers; transactions do the writing.

worker    starts and stops the process
crew      this worker's tasks, from one rebalance to the next
task      one stage on one partition: take, step, commit, show
claim     the sole right to commit for a task
ledger    a stage's state as changelog records
hooks/    all that leans on private parts of Faust and aiokafka
"""
