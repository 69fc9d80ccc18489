/* Each runtime adds the containers that it knows. None of them may block for long. */
#pragma once

#include <glob.h>
#include <jansson.h>

#include "base/cleanup.h"
#include "scope/containers.h"

void docker_list(struct containers *containers);
void podman_list(struct containers *containers);
void runc_list(struct containers *containers);

DEFINE_CLEANUP(json_t *, json_decref)
#define cleanup_json cleanup(json_decref_at)

/* Calls `visit` with each JSON file that matches `pattern` below `root`. */
void runtime_visit_state(struct containers *containers, const char *root, const char *pattern,
			 void (*visit)(struct containers *, json_t *state, const char *path));

/* `pid` if it is in a cgroup named after `id`, else 0: state files outlive a crash. */
pid_t runtime_confirm_pid(json_int_t pid, const char *id);
