# Scripts with known answers, for the tests of script frames.

SCRIPT_WORKLOADS := $(addprefix $(BUILD)/runtimes/,$(notdir $(filter-out %.c %.java %.cs,$(wildcard tests/workloads/scripts/*.*))))

stack-workloads: $(SCRIPT_WORKLOADS) $(BUILD)/runtimes/Known.class

$(BUILD)/runtimes/Known.class: tests/workloads/scripts/Known.java
	javac --release 8 -Xlint:-options -d $(@D) $<
	install -m 644 $< $(@D)

$(SCRIPT_WORKLOADS): $(BUILD)/runtimes/%: tests/workloads/scripts/%
	install -D -m 644 $< $@

test-workloads: $(BUILD)/runtimes/embedded

$(BUILD)/runtimes/embedded: tests/workloads/scripts/embedded.c
	@mkdir -p $(@D)
	$(CC) $(WARNINGS) -o $@ $< $$(/usr/bin/python3-config --embed --libs)

# From tools/install-deps, which may have both. What the older one builds runs on either.
DOTNET := $(lastword $(wildcard $(patsubst %,$(or $(CTBPF_DEV_CACHE),/var/cache/ctbpf-dev)/dotnet-%/lib/dotnet,10 8)))

test-workloads: $(if $(DOTNET),$(BUILD)/runtimes/Known.dll)

$(BUILD)/runtimes/Known.dll: tests/workloads/scripts/Known.cs $(DOTNET)
	@mkdir -p $(@D)
	DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 $(DOTNET)/dotnet $(DOTNET)/sdk/*/Roslyn/bincore/csc.dll -nologo -optimize -out:$@ $< \
		$(addprefix -reference:,$(wildcard $(patsubst %,$(DOTNET)/packs/Microsoft.NETCore.App.Ref/*/ref/*/System.%.dll,Runtime Threading.Thread)))
