# Every target installs the tools that it lacks into .tools. `make help` lists the targets.

VERSION := $(shell awk '$$1 == "appVersion:" { gsub(/"/, "", $$2); print $$2 }' deploy/chart/Chart.yaml)
IMAGE_PLATFORMS ?= linux/amd64 linux/arm64
WEBHOOK_PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
DURATION ?= 2m

# Everything is compiled with the same flags, so that each package is compiled once.
export CGO_ENABLED := 0
export KUBEBUILDER_ASSETS := $(CURDIR)/.tools/bin
export PATH := $(CURDIR)/.tools/bin:$(PATH)

BUILD := build -buildvcs=false -ldflags '-s -w -X github.com/valkeyoperator/valkey-operator/internal/version.version=$(VERSION)'
# The sandbox has no network, so tests are compiled outside and only run inside.
SANDBOX_TEST := go -C test test -tags sandbox -count=1 -v -exec "'$(CURDIR)/bin/sandbox' run"
PUBLISH := bin/publish -image-platforms '$(IMAGE_PLATFORMS)' -webhook-platforms '$(WEBHOOK_PLATFORMS)'

.PHONY: help tools build generate check-generated test race lint sandbox clients up down demo e2e manual chaos bench push release
.NOTPARALLEL:

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' Makefile

demo: up ## Start the sandbox, and show a refusal, a cluster, and a roll that its client does not notice (Linux, root)
	@hack/tools demo
	@hack/demo

test: ## Run every test that needs no sandbox
	@hack/tools test
	@status=0; for module in . test; do go -C $$module test -count=1 ./... || status=1; done; exit $$status

race: ## Run the race detector on the product's packages that use goroutines (needs a C compiler)
	@hack/tools test
	@packages=$$(hack/concurrent-packages) && set -x && CGO_ENABLED=1 go test -race -count=1 $$packages

lint: ## Run go vet and golangci-lint on both modules
	@hack/tools lint
	@status=0; for module in . test; do \
		echo "==> Linting $$module/go.mod"; \
		(cd $$module && go vet -tags sandbox,long ./... && golangci-lint run --config "$(CURDIR)/.golangci.yml" ./...) || status=1; \
	done; exit $$status

build: ## Write bin/operator and bin/webhook
	@echo "==> Building bin/operator and bin/webhook (a few minutes the first time)"
	@go $(BUILD) -o bin/ ./cmd/operator ./cmd/webhook

generate: ## Rewrite the CRDs, deploy/operator.yaml, the API reference and the Valkey catalogue
	@hack/tools generate
	hack/generate
	go run ./internal/engine/survey -o internal/engine/catalogue .tools/valkey-*/bin/valkey-server

check-generated: ## Fail if `make generate` changes any file
	@hack/unchanged-by $(MAKE) --no-print-directory generate

tools: ## Install every tool now (Linux, root)
	@for group in sandbox clients test lint; do hack/tools $$group || exit; done

sandbox:
	@hack/tools sandbox
	@echo "==> Building the sandbox (a few minutes the first time)"
	@go -C test $(BUILD) -o ../bin/sandbox ./sandbox
	@go -C test $(BUILD) -o ../bin/sandbox-cert-manager ./sandbox/certmanager

clients:
	@hack/tools clients
	@go -C test $(BUILD) -o ../bin/sandbox-clients ./clients

up: sandbox build ## Start the sandbox if need be, and deploy the current code (Linux, root)
	@bin/sandbox up
	@bin/sandbox deploy
	@echo "==> Ready. Try: bin/sandbox run kubectl get pods --all-namespaces"

down: ## Stop the sandbox and delete its state
	@if [ -d .sandbox ]; then { [ -x bin/sandbox ] || $(MAKE) --no-print-directory sandbox; } && bin/sandbox down; fi

e2e: up clients ## Run the scenarios in the sandbox; RUN and SKIP pick by regexp, and KUBERNETES=1.30.3 another version
	@releases=$$(hack/releases) && bin/sandbox load $$releases
	$(SANDBOX_TEST) -timeout 45m -parallel 4 -run '$(value RUN)' -skip '$(value SKIP)' ./e2e

manual: up clients ## Follow each page of the manual in the sandbox, and install a release's downloads
	$(SANDBOX_TEST) -tags sandbox,long -timeout 45m -run '$(or $(value RUN),TestTheManual|TestTheDownloads)' ./e2e

chaos: up clients ## Inject seeded faults for DURATION (2m); a new seed is drawn and printed unless SEED=n repeats one
	$(SANDBOX_TEST) -timeout 0 ./chaos -args -duration=$(DURATION) $(if $(SEED),-seed=$(SEED))

bench: up clients ## Measure the figures of docs/performance.md, and stop the sandbox; RUN=regexp picks some
	@status=0; \
	$(SANDBOX_TEST) -timeout 90m -run '$(value RUN)' ./bench || status=1; \
	$(SANDBOX_TEST) -tags sandbox,long -timeout 30m -run '$(or $(value RUN),TestClients|TestTwenty|TestPartitionedNode|TestVolumesOn|TestVolumesThat)' ./e2e || status=1; \
	bin/sandbox down || status=1; \
	go test -count=1 -v -run '$(or $(value RUN),TestAPlanFor500|TestASettledPass)' ./internal/topology/simulation || status=1; \
	go -C test test -tags sandbox -count=1 -v -run '$(value RUN)' ./bench/admission || status=1; \
	exit $$status

image_binaries := $(foreach platform,$(IMAGE_PLATFORMS),bin/$(platform)/operator bin/$(platform)/webhook)
webhook_binaries := $(WEBHOOK_PLATFORMS:%=bin/%/webhook)
release_binaries := $(sort $(image_binaries) $(webhook_binaries))
.PHONY: $(release_binaries) bin/publish need-registry need-helm

$(release_binaries):
	@echo "==> Building $@ (a few minutes the first time)"
	@GOOS=$(word 2,$(subst /, ,$@)) GOARCH=$(word 3,$(subst /, ,$@)) go $(BUILD) -o $@ ./cmd/$(@F)

bin/publish:
	@go -C test $(BUILD) -o ../$@ ./cmd/publish

need-registry:
	@$(if $(REGISTRY),,echo "Name where to push, as in: make push REGISTRY=registry.example.com/valkey-operator" >&2; exit 2)

need-helm:
	@hack/tools helm

push: need-registry bin/publish $(image_binaries) ## Push both images to REGISTRY, and write dist/operator.yaml naming them
	@$(PUBLISH) push '$(REGISTRY)'

release: need-helm bin/publish $(release_binaries) ## Write a release's downloads to dist/release
	@$(PUBLISH) release
