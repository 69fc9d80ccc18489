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
	{ "@(ruby*([0-9.])|libruby*.so*)",
	  .advice = "To name Ruby methods, start ruby 3.3 or later with --yjit-perf." },
	{ "?(lib)python3.@(1[2-9]|[2-9][0-9])*",
	  "To see Python functions, start python with -X perf or PYTHONPERFSUPPORT=1.",
	  .is_interpreter = true },
};

const struct jit_runtime *jit_runtime_of_file(const char *path)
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
	const struct jit_runtime *found = &unknown;

	/* A JVM that Python has loaded is the one that makes code. */
	array_for_each(mapping, &space->mappings) {
		const struct jit_runtime *runtime = jit_runtime_of_file(mapping->path);

		if (runtime && !runtime->is_interpreter)
			return runtime;
		found = runtime ?: found;
	}
	return found;
}
