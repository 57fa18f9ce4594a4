# `make build` and `make test` need only Go. `make lint` also needs Python 3.11 or later, and `make interop` and
# `make bench` a JDK and Maven as well. Everything else is installed into the cache folder on first use.

export LAKETUNE_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/laketune
PEERS ?= $(LAKETUNE_CACHE)/peers
PYTHON := $(PEERS)/venv/bin/python

GOLANGCI_VERSION := v2.15.0
GOLANGCI := $(LAKETUNE_CACHE)/golangci-lint-$(GOLANGCI_VERSION)/golangci-lint

# Stamps hold a checksum of their inputs, because a fresh clone makes every file look new.
PACKAGES := test/interop/requirements.txt
JARS := $(PACKAGES) test/interop/install-jars test/interop/HardLinkLogStore.java

.PHONY: build test lint lint-go lint-python interop interop-full bench python-packages peers

build:
	CGO_ENABLED=0 go build -o bin/ ./cmd/laketune

test:
	go test ./...

lint: lint-go lint-python

lint-go: $(GOLANGCI)
	$(GOLANGCI) run
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 go vet ./...
	CGO_ENABLED=0 GOOS=windows GOARCH=amd64 go vet ./...

lint-python: python-packages
	$(PYTHON) -m ruff check
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m mypy

# One table: make interop PYTEST="-k legacy_calendar"
interop: build peers
	$(PYTHON) -m pytest $(PYTEST)

interop-full: build peers
	$(PYTHON) -m pytest --full $(PYTEST)

# Some cases: make bench BENCH="optimize-W1 'check-*' --peer delta-rs --medium tmpfs"
bench: build peers
	@PYTHONPATH=test/interop $(PYTHON) -m bench $(BENCH)

python-packages:
	@cksum <$(PACKAGES) | cmp -s - $(PEERS)/.packages || { \
		python3 -m venv $(PEERS)/venv && \
		$(PYTHON) -m pip install --quiet --disable-pip-version-check -r $(PACKAGES) && \
		cksum <$(PACKAGES) >$(PEERS)/.packages; }

peers: python-packages
	@cat $(JARS) | cksum | cmp -s - $(PEERS)/.jars || { \
		test/interop/install-jars $(PYTHON) && \
		cat $(JARS) | cksum >$(PEERS)/.jars; }

$(GOLANGCI):
	CGO_ENABLED=0 GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_VERSION)
