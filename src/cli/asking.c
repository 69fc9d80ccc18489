#include "cli/asking.h"

#include <errno.h>
#include <inttypes.h>

#include "base/cleanup.h"
#include "capture/checks.h"
#include "cli/options.h"
#include "scope/namespaces.h"

const char *request_socket(const struct request *request)
{
	const char *named = request->socket_path ?: secure_getenv("CTBPF_SOCKET");

	if (named && *named)
		return named;
	return !may_load_bpf() && access(DEFAULT_SOCKET, F_OK) == 0 ? DEFAULT_SOCKET : NULL;
}

static int add_cgroup(struct ask *ask, const char *name, const char *text, struct error *err)
{
	cleanup(cgroup_layout_release) struct cgroup_layout layout = {};
	cleanup(cgroup_close) struct cgroup cgroup = NO_CGROUP;
	int result = cgroup_layout_read(&layout, err) ?: cgroup_open(&cgroup, &layout, text, err);

	if (result)
		return result;

	cleanup_free char *value = must_format("%d:%" PRIu64, cgroup.mount->hierarchy, cgroup.id);

	ask_add_option(ask, name, value);
	return 0;
}

static int add_namespace(struct ask *ask, const struct selector *selector, struct error *err)
{
	struct opened_namespace opened;
	int result = namespace_open(&opened, selector->text, selector->kind == SELECT_PIDNS, err);

	if (result < 0)
		return result;

	cleanup_fd int fd = opened.fd;
	cleanup_free char *value = must_format("%s:[%" PRIu64 "]", namespace_names[opened.kind],
					       namespace_of_fd(fd).ino);

	ask_add_option(ask, "ns", value);
	return 0;
}

/* A path means something only here, so what it leads to is sent. */
static int add_places(struct ask *ask, const struct request *request, struct error *err)
{
	int result = request->selection.under
			     ? add_cgroup(ask, "under", request->selection.under, err)
			     : 0;

	array_for_each(selector, &request->selection.selectors) {
		if (selector->kind == SELECT_CGROUP)
			result = result ?: add_cgroup(ask, "cgroup", selector->text, err);
		else if (selector->kind == SELECT_PIDNS || selector->kind == SELECT_NAMESPACE)
			result = result ?: add_namespace(ask, selector, err);
		else if (selector->kind == SELECT_PROGRAM)
			ask->program = must_copy_string(selector->text);
	}
	for (const uint32_t *device = request->capture.devices;
	     device < request->capture.devices + MAX_CHOSEN_DEVICES && *device; device++) {
		cleanup_free char *value = must_format("%u:%u", *device >> DEVICE_MINOR_BITS,
						       *device & ((1 << DEVICE_MINOR_BITS) - 1));

		ask_add_option(ask, "device", value);
	}
	return result;
}

static bool is_one_of(const char *name, const char *const *names)
{
	while (*names && strcmp(*names, name) != 0)
		names++;
	return *names;
}

static void add_time(struct ask *ask, const char *name, uint64_t time_ns)
{
	cleanup_free char *value = must_format("%" PRIu64 "ns", time_ns);

	if (time_ns)
		ask_add_option(ask, name, value);
}

int request_send(const struct request *request, struct client *client, struct error *err)
{
	static const char *const rewritten[] = { "cgroup", "under",    "pidns",	   "ns",
						 "device", "duration", "interval", NULL };
	cleanup(ask_release) struct ask ask = { .is_for_recording =
							request->command == &record_command };

	if (request->capture.debug_directories.count)
		return error_set(
			err, STATUS_USAGE,
			"the server does not read your --debug-dir; use `ctbpf record`, and give it to `ctbpf report`");
	array_for_each(command, &request->chosen)
		*array_add(&ask.commands) = must_copy_string((*command)->name);
	if (!ask.commands.count)
		*array_add(&ask.commands) = must_copy_string(request->command->name);
	array_for_each(option, &request->given)
		if (option->spec->is_served && !is_one_of(option->spec->name, rewritten))
			ask_add_option(&ask, option->spec->name, option->value ?: "");
	add_time(&ask, "duration", request->duration_ns);
	add_time(&ask, "interval", request->interval_ns);
	client->path = request_socket(request);
	client->on_notice = print_notice;
	if (add_places(&ask, request, err) < 0 || client_start(client, &ask, err) < 0)
		return client->status == REFUSED_AS_WRONG_USAGE ? STATUS_USAGE : STATUS_FAILURE;
	return STATUS_OK;
}

static int apply_asked(struct request *request, const struct asked_option *option,
		       struct error *err)
{
	const struct option_spec *spec = option_specs;

	while (spec->name && (!spec->is_served || strcmp(spec->name, option->name) != 0))
		spec++;
	if (!spec->name || !(spec->group & request->command->option_groups) ||
	    (!spec->argument && *option->value))
		return error_set(
			err, -EINVAL,
			"the server has no option --%.100s for this; use the same ctbpf as the host",
			option->name);
	/* Otherwise it could be a path of the host. */
	if (strcmp(spec->name, "device") == 0 &&
	    option->value[strspn(option->value, "0123456789:")])
		return error_set(err, -EINVAL, "the server takes a device as MAJOR:MINOR");
	return options_apply(request, spec, option->value, err);
}

static int choose_commands(struct request *request, const struct ask *ask, struct error *err)
{
	bool lists = false;

	array_for_each(name, &ask->commands) {
		const struct command *command = command_named(*name);

		if (!command ||
		    (!command->probes && (command != &list_command || ask->commands.count > 1)))
			return error_set(err, -EINVAL, "the server cannot run '%.100s'", *name);
		*array_add(&request->chosen) = command;
		lists = command == &list_command;
	}
	/* That has the options of all. */
	request_init(request, lists ? &list_command : &record_command);
	return 0;
}

int demand_from_ask(const struct ask *ask, struct demand *demand, struct error *err)
{
	cleanup(request_release) struct request request = {};
	const struct selection *selection = &request.selection;
	int result = choose_commands(&request, ask, err);

	array_for_each(option, &ask->options)
		result = result ?: apply_asked(&request, option, err);
	result = result ?: options_choose_probes(&request, NULL, err);
	if (result < 0)
		return result;
	if (ask->program && (selection->selectors.count || selection->all || selection->host))
		return error_set(err, -EINVAL,
				 "a program is traced only if there is no other scope");
	if (ask->program)
		*array_add(&request.selection.selectors) =
			(struct selector){ SELECT_PROGRAM, must_copy_string(ask->program) };
	if (ask->is_for_recording)
		options_prepare_recording(&request);
	*demand = (struct demand){ request.capture, request.selection, request.duration_ns,
				   request.interval_ns };
	demand->capture.store = NULL;
	request.selection = (struct selection){};
	return 0;
}
