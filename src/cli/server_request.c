#include "cli/server_request.h"

#include <errno.h>
#include <inttypes.h>

#include "base/cleanup.h"
#include "kernel/checks.h"
#include "cli/options.h"
#include "scope/namespaces.h"

const char *invocation_socket(const struct invocation *invocation)
{
	const char *named = invocation->socket_path ?: secure_getenv("CTBPF_SOCKET");

	if (named && *named)
		return named;
	return !may_load_bpf() && access(DEFAULT_SOCKET, F_OK) == 0 ? DEFAULT_SOCKET : NULL;
}

static int add_cgroup(struct request *request, const char *name, const char *text,
		      struct error *err)
{
	cleanup(cgroup_layout_release) struct cgroup_layout layout = {};
	cleanup(cgroup_close) struct cgroup cgroup = NO_CGROUP;
	int result = cgroup_layout_read(&layout, err) ?: cgroup_open(&cgroup, &layout, text, err);

	if (result)
		return result;

	cleanup_free char *value = must_format("%d:%" PRIu64, cgroup.mount->hierarchy, cgroup.id);

	request_add_option(request, name, value);
	return 0;
}

static int add_namespace(struct request *request, const struct selector *selector,
			 struct error *err)
{
	struct opened_namespace opened;
	int result = namespace_open(&opened, selector->text, selector->kind == SELECT_PIDNS, err);

	if (result < 0)
		return result;

	cleanup_fd int fd = opened.fd;
	cleanup_free char *value = must_format("%s:[%" PRIu64 "]", namespace_names[opened.kind],
					       namespace_of_fd(fd).ino);

	request_add_option(request, "ns", value);
	return 0;
}

/* A path means something only here, so what it leads to is sent. */
static int add_places(struct request *request, const struct invocation *invocation,
		      struct error *err)
{
	int result = invocation->selection.under
			     ? add_cgroup(request, "under", invocation->selection.under, err)
			     : 0;

	array_for_each(selector, &invocation->selection.selectors) {
		if (selector->kind == SELECT_CGROUP)
			result = result ?: add_cgroup(request, "cgroup", selector->text, err);
		else if (selector->kind == SELECT_PIDNS || selector->kind == SELECT_NAMESPACE)
			result = result ?: add_namespace(request, selector, err);
		else if (selector->kind == SELECT_PROGRAM)
			request->program = must_copy_string(selector->text);
	}
	for (const uint32_t *device = invocation->capture.devices;
	     device < invocation->capture.devices + MAX_CHOSEN_DEVICES && *device; device++) {
		cleanup_free char *value = must_format("%u:%u", *device >> DEVICE_MINOR_BITS,
						       *device & ((1 << DEVICE_MINOR_BITS) - 1));

		request_add_option(request, "device", value);
	}
	return result;
}

static bool is_one_of(const char *name, const char *const *names)
{
	while (*names && strcmp(*names, name) != 0)
		names++;
	return *names;
}

static void add_time(struct request *request, const char *name, uint64_t time_ns)
{
	cleanup_free char *value = must_format("%" PRIu64 "ns", time_ns);

	if (time_ns)
		request_add_option(request, name, value);
}

int invocation_send(const struct invocation *invocation, struct client *client, struct error *err)
{
	static const char *const rewritten[] = { "cgroup", "under",    "pidns",	   "ns",
						 "device", "duration", "interval", NULL };
	cleanup(request_release) struct request request = {
		.is_for_recording = invocation->command == &record_command
	};

	if (invocation->capture.stacks.debug_directories.count)
		return error_set(
			err, STATUS_USAGE,
			"the server does not read your --debug-dir; use `ctbpf record`, and give it to `ctbpf report`");
	array_for_each(command, &invocation->chosen)
		*array_add(&request.commands) = must_copy_string((*command)->name);
	if (!request.commands.count)
		*array_add(&request.commands) = must_copy_string(invocation->command->name);
	array_for_each(option, &invocation->given)
		if (option->spec->is_served && !is_one_of(option->spec->name, rewritten))
			request_add_option(&request, option->spec->name, option->value ?: "");
	add_time(&request, "duration", invocation->duration_ns);
	add_time(&request, "interval", invocation->interval_ns);
	client->path = invocation_socket(invocation);
	client->on_notice = print_notice;
	if (add_places(&request, invocation, err) < 0 || client_start(client, &request, err) < 0)
		return client->status == REFUSED_AS_WRONG_USAGE ? STATUS_USAGE : STATUS_FAILURE;
	return STATUS_OK;
}

static int apply_requested(struct invocation *invocation, const struct requested_option *option,
			   struct error *err)
{
	const struct option_spec *spec = option_specs;

	while (spec->name && (!spec->is_served || strcmp(spec->name, option->name) != 0))
		spec++;
	if (!spec->name || !(spec->group & invocation->command->option_groups) ||
	    (!spec->argument && *option->value))
		return error_set(
			err, -EINVAL,
			"the server has no option --%.100s for this; use the same ctbpf as the host",
			option->name);
	/* Otherwise it could be a path of the host. */
	if (strcmp(spec->name, "device") == 0 &&
	    option->value[strspn(option->value, "0123456789:")])
		return error_set(err, -EINVAL, "the server takes a device as MAJOR:MINOR");
	return options_apply(invocation, spec, option->value, err);
}

static int choose_commands(struct invocation *invocation, const struct request *request,
			   struct error *err)
{
	bool lists = false;

	array_for_each(name, &request->commands) {
		const struct command *command = command_named(*name);

		if (!command ||
		    (!command->probes && (command != &list_command || request->commands.count > 1)))
			return error_set(err, -EINVAL, "the server cannot run '%.100s'", *name);
		*array_add(&invocation->chosen) = command;
		lists = command == &list_command;
	}
	/* That has the options of all. */
	invocation_init(invocation, lists ? &list_command : &record_command);
	return 0;
}

int trace_spec_from_request(const struct request *request, struct trace_spec *trace_spec,
			    struct error *err)
{
	cleanup(invocation_release) struct invocation invocation = {};
	const struct selection *selection = &invocation.selection;
	int result = choose_commands(&invocation, request, err);

	array_for_each(option, &request->options)
		result = result ?: apply_requested(&invocation, option, err);
	result = result ?: options_choose_probes(&invocation, NULL, err);
	if (result < 0)
		return result;
	if (request->program && (selection->selectors.count || selection->all || selection->host))
		return error_set(err, -EINVAL,
				 "a program is traced only if there is no other scope");
	if (request->program)
		*array_add(&invocation.selection.selectors) =
			(struct selector){ SELECT_PROGRAM, must_copy_string(request->program) };
	if (request->is_for_recording)
		options_prepare_recording(&invocation);
	*trace_spec = (struct trace_spec){ invocation.capture, invocation.selection,
					   invocation.duration_ns, invocation.interval_ns };
	trace_spec->capture.stacks.store = NULL;
	invocation.selection = (struct selection){};
	return 0;
}
