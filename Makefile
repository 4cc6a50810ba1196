BIN := .venv/bin
UV := .cache/uv/bin/uv

.PHONY: demo kernels test quick check-packages check-kafka-tools lint lock

demo: .venv/installed
	@exec $(BIN)/wornpath demo

# Once, and not in each of the processes that the tests start.
kernels: .venv/installed
	$(BIN)/python -m compileall -q mining streams
	$(BIN)/python deploy/compile_kernels.py

# Three at a time, since many of the tests mostly wait for Kafka.
test: kernels
	$(BIN)/pytest --numprocesses 3 --dist loadfile

quick: kernels
	$(BIN)/pytest --quiet --numprocesses 2 mining streams tests/mining/questions tests/interfaces \
		tests/mining/test_exact.py tests/stages/test_miner.py tests/ingest/test_cases.py

check-packages: .venv/installed
	$(BIN)/pytest tests/deploy/check_packages.py

check-kafka-tools: .venv/installed
	$(BIN)/pytest tests/docs/check_kafka_tools.py

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

lock: $(UV)
	$(UV) pip compile --quiet --upgrade --universal --extra dev \
		--no-header --no-annotate pyproject.toml --output-file requirements.lock

$(UV):
	python3 -m venv .cache/uv
	.cache/uv/bin/pip install --quiet uv

# uv finds the Python of .python-version, or else fetches it.
.venv/installed: requirements.lock pyproject.toml .python-version | $(UV)
	$(UV) venv --quiet --clear
	$(UV) pip install --quiet --compile-bytecode --python $(BIN)/python \
		--requirement requirements.lock --editable .
	@touch $@
