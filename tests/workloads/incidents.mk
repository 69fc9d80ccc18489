# Servers and clients for the suite of incidents. They run in containers that have this machine's /usr.

INCIDENT_SCRIPTS := $(notdir $(wildcard tests/workloads/incidents/*.py tests/workloads/incidents/*.js))

test-workloads: $(addprefix $(BUILD)/runtimes/,$(INCIDENT_SCRIPTS) front-go)

$(addprefix $(BUILD)/runtimes/,$(INCIDENT_SCRIPTS)): $(BUILD)/runtimes/%: tests/workloads/incidents/%
	install -D -m 644 $< $@

$(BUILD)/runtimes/front-go: tests/workloads/incidents/front.go
	GOCACHE=$(abspath $(BUILD))/go-cache CGO_ENABLED=0 go build -ldflags '-s -w' -o $@ $<
