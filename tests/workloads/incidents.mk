# Servers and clients for the suite of incidents. They run in containers that have this machine's /usr.

INCIDENT_SCRIPTS := $(notdir $(wildcard tests/workloads/incidents/*.py tests/workloads/incidents/*.js))

test-workloads: $(addprefix $(BUILD)/runtimes/,$(INCIDENT_SCRIPTS) front-go Shared.class) $(WORKLOAD_DIR)/holding-musl
stack-workloads: $(BUILD)/runtimes/parked-go $(if $(wildcard $(CURRENT_GO)),$(BUILD)/runtimes/parked-current-go)

$(addprefix $(BUILD)/runtimes/,$(INCIDENT_SCRIPTS)): $(BUILD)/runtimes/%: tests/workloads/incidents/%
	install -D -m 644 $< $@

$(BUILD)/runtimes/front-go $(BUILD)/runtimes/parked-go: $(BUILD)/runtimes/%-go: tests/workloads/incidents/%.go
	GOCACHE=$(abspath $(BUILD))/go-cache CGO_ENABLED=0 go build -ldflags '-s -w' -o $@ $<

$(BUILD)/runtimes/parked-current-go: tests/workloads/incidents/parked.go
	GOCACHE=$(abspath $(BUILD))/go-cache CGO_ENABLED=0 env -u GOROOT $(CURRENT_GO) build -buildmode=pie -ldflags '-s -w' -o $@ $<

$(BUILD)/runtimes/Shared.class: tests/workloads/incidents/Shared.java
	javac --release 8 -Xlint:-options -d $(@D) $<

$(WORKLOAD_DIR)/holding-musl: tests/workloads/holding.c $(WORKLOAD_INPUTS) | $(WORKLOAD_DIR)
	musl-gcc $(WORKLOAD_CFLAGS) -static -o $@ $< $(WORKLOAD_SHARED)
