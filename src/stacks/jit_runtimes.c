#include "stacks/jit_runtimes.h"

#include <fnmatch.h>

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
	{ "libcoreclr.so",
	  .advice = "To name .NET methods, start the program with DOTNET_PerfMapEnabled=1." },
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
