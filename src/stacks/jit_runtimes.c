#include "stacks/jit_runtimes.h"

#include <fnmatch.h>
#include <stdio.h>

static const struct jit_runtime runtimes[] = {
	{ "libjvm.so",
	  "To name Java methods, run `jcmd PID Compiler.perfmap` in the container before the trace "
	  "ends, or start java with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit. "
	  "Whole stacks need -XX:+PreserveFramePointer.",
	  .snapshot_advice =
		  "Java's perf map is older than these samples, and code may have moved "
		  "since. Run `jcmd PID Compiler.perfmap` shortly before the trace ends." },
	{ "@(node|nodejs|libnode.so*)",
	  .advice = "To name JavaScript functions, start node with --perf-basic-prof "
		    "--interpreted-frames-native-stack." },
	{ "deno",
	  .advice = "To name JavaScript functions, start deno with --v8-flags=--perf-basic-prof." },
	/* A program that is one file has the runtime inside, and only that memory to show it. */
	{ "@(libcoreclr.so|memfd:doublemapper)",
	  .advice = "To name .NET methods, start the program with DOTNET_PerfMapEnabled=1, and "
		    "from .NET 10 on with DOTNET_PerfMapStubGranularity=2 as well.",
	  .has_frameless_code = true },
	{ "beam.smp", .advice = "To name Erlang functions, start erl with +JPperf true." },
};

static const struct jit_runtime *runtime_of_file(const char *path)
{
	for (size_t i = 0; i < COUNT_OF(runtimes); i++)
		if (fnmatch(runtimes[i].file_pattern, basename(path), FNM_EXTMATCH) == 0)
			return &runtimes[i];
	return NULL;
}

const struct jit_runtime *jit_runtime_of_process(const struct address_space *space)
{
	static const struct jit_runtime unknown = {
		.advice = "To name code that is made at run time, have its runtime write "
			  "/tmp/perf-PID.map."
	};

	array_for_each(mapping, &space->mappings) {
		const struct jit_runtime *runtime = runtime_of_file(mapping->path);

		if (runtime)
			return runtime;
	}
	return &unknown;
}

const char *jit_dump_of_process(const struct process *process)
{
	char name[sizeof("jit-4294967295.dump")];

	snprintf(name, sizeof(name), "jit-%u.dump", process->container_pid);
	array_for_each(mapping, &process->space.mappings)
		if (mapping->kind == MAPPING_FILE && !mapping->is_assembly &&
		    strcmp(basename(mapping->path), name) == 0)
			return mapping->path;
	return NULL;
}
