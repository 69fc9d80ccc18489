#include "diagnosis/wait_site.h"

#include <ctype.h>
#include <fnmatch.h>

#include "diagnosis/frame_names.h"
#include "diagnosis/goroutine_waits.h"
#include "diagnosis/wait_causes.h"

/* Further out, a function with such a name holds its lock rather than waits for it. */
#define LOCK_DEPTH 3

static bool matches_any(const char *name, const char *const *patterns)
{
	for (; *patterns; patterns++)
		if (fnmatch(*patterns, name, FNM_CASEFOLD) == 0)
			return true;
	return false;
}

/* In a static program, only their names say whose they are. */
static bool is_of_libc(const char *name)
{
	return fnmatch("@(?(p)@(read|write)?(v|64)|recv?(from|msg)|send?(to|msg)|accept?(4)|connect|close|"
		       "open?(at)?(64)|flock|lockf|fcntl?(64)|f?(data)sync|wait?(4|pid)|clock_gettime|"
		       "sccp|_IO_*|new_do_write|fflush|fwrite|?(f)puts|?(v)?(f)printf)",
		       name, FNM_EXTMATCH) == 0;
}

static bool is_way_to_wait(const struct code *code, const struct frame *frame)
{
	static const char *const libraries[] = { "libc.so*",  "libc-*",	    "libpthread*",
						 "ld-musl*",  "libstdc++*", "libjvm.so*",
						 "[[]vdso]*", NULL };
	static const char *const functions[] = {
		"__*",		"*nanosleep*",	 "usleep",  "sleep",   "pause",	    "*poll",
		"*poll_*wait*", "*select",	 "*futex*", "sem_*",   "pthread_*", "syscall*",
		"WaitLatch*",	"WaitEventSet*", "std::*",  "<std::*", "runtime.*", "runtime/*",
		"PyThread_*",	"PGSemaphore*",	 NULL
	};
	const struct code_source *file = code_file_of(code, frame);

	return (file && matches_any(basename(file->path), libraries)) || is_of_libc(frame->name) ||
	       matches_any(frame->name, functions);
}

/* What lies beyond these is the same for every wait of the thread. */
static bool ends_search(const char *name)
{
	static const char *const names[] = {
		"main",	       "*loop*", "uv_*",	 "*process*events*", "aeMain",
		"aeApi*",      "ev_run", "event_base_*", "*dispatch*",	     "*io_context*",
		"*scheduler*", "mio::*", "tokio::*",	 "Java_*",	     "_Py*",
		"Py*",	       "rb_*",	 "execute_ex",	 "start_thread",     NULL
	};

	return matches_any(name, names);
}

/* As in LockAcquire, LWLockAcquire and row_lock_wait; not as in block, clock or unlock. */
static bool is_named_for_lock(const char *name)
{
	for (const char *at = name; (at = strcasestr(at, "lock")); at++)
		if (at == name || !isalpha((unsigned char)at[-1]) ||
		    (*at == 'L' && islower((unsigned char)at[1])))
			return true;
	return strcasestr(name, "mutex");
}

struct wait_site wait_site_of(const struct code *code, const struct stack_count *stack)
{
	static const char *const go_scheduler[] = { "runtime.schedule",	   "runtime.findrunnable",
						    "runtime.stopm",	   "runtime.netpoll",
						    "runtime.stoplockedm", NULL };
	struct wait_site site = { .script = stack_script_frame(code, stack) };

	for (size_t i = stack->depth, own = 0; i-- > 0 && own < LOCK_DEPTH;) {
		const struct frame *frame = code_frame(code, stack->frames[i]);

		if (frame->kind == FRAME_KERNEL || frame->role == FRAME_IS_SCRIPT || !frame->name)
			continue;
		if (matches_any(frame->name, go_scheduler))
			return (struct wait_site){ .is_loop = true };
		if (!own && is_way_to_wait(code, frame)) {
			site.call = frame->name;
			continue;
		}
		if (ends_search(frame->name))
			break;
		own++;
		site.function = site.function ?: frame->name;
		if (!site.lock_function && is_named_for_lock(frame->name))
			site.lock_function = frame->name;
	}
	site.is_loop = !site.function && is_polling(code, stack);
	return site;
}

const char *wait_site_name(const struct code *code, const struct stack_count *stack)
{
	if (is_of_goroutine(stack) || in_program(code, stack, NAMES("runtime.goexit*")))
		return goroutine_wait_of(code, stack).function;

	struct wait_site site = wait_site_of(code, stack);

	return site.script ? site.script->name : site.function;
}
