/* The program after `--`. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/resource.h>

#include "base/error.h"

/* What the tracer changes for itself, and a program gets back as it was. */
struct inheritance {
	sigset_t blocked;
	sighandler_t on_broken_pipe;
	sighandler_t on_large_file;
	sighandler_t on_child;
	struct rlimit open_files;
};

struct program {
	pid_t pid;  /* 0 unless it runs */
	int status; /* as a shell gives it, once it has ended */
};

/* On failure, `status` is the one to exit with. */
int program_start(struct program *program, char **arguments, const struct inheritance *inheritance,
		  bool output_to_stderr, struct error *err);
/* Returns whether it has ended. */
bool program_reap(struct program *program);
