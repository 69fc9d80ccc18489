#include "cli/source.h"

#include <errno.h>

#include "base/cleanup.h"
#include "kernel/checks.h"
#include "scope/own_container.h"

static int refuse_without_scope(const struct invocation *invocation, struct error *err)
{
	cleanup(containers_release) struct containers containers = {};

	error_format(
		err,
		"%s needs a scope: --container, --pod, --all, --cgroup, --pid, -- PROGRAM or another that --help lists.",
		invocation->command->name);
	containers_discover(&containers);
	containers_append_list(&containers, err);
	return STATUS_USAGE;
}

int source_prepare(struct source *source, struct invocation *invocation, struct error *err)
{
	struct selection *selection = &invocation->selection;
	bool has_scope = selection->selectors.count || selection->all || selection->host;

	source->client = (struct client){ .path = invocation_socket(invocation), .socket = -1 };
	if (!has_scope && invocation->program)
		*array_add(&selection->selectors) =
			(struct selector){ SELECT_PROGRAM,
					   must_copy_string(invocation->program[0]) };
	if (source->client.path)
		return STATUS_OK;
	if (!has_scope && !invocation->program && !is_in_container())
		return refuse_without_scope(invocation, err);
	return checks_require_access(err) < 0 || scope_resolve(&source->scope, selection, err) < 0
		       ? STATUS_FAILURE
		       : STATUS_OK;
}

int source_start(struct source *source, const struct invocation *invocation, struct stream *stream,
		 struct error *err)
{
	source->client.stream = stream;
	if (source->client.path)
		return invocation_send(invocation, &source->client, err);
	source->capture = capture_start(&source->scope, &invocation->capture, stream, err);
	if (source->capture && capture_notice(source->capture))
		print_notice(capture_notice(source->capture));
	if (source->capture && invocation->duration_ns)
		capture_expect_end(source->capture, invocation->duration_ns);
	return source->capture ? STATUS_OK : STATUS_FAILURE;
}

void source_release(struct source *source)
{
	capture_free(source->capture);
	scope_release(&source->scope);
	if (source->client.path)
		client_release(&source->client);
	*source = (struct source){};
}

char *source_describe(const struct source *source)
{
	return source->capture ? scope_describe(&source->scope)
			       : must_copy_string(source->client.targets ?: "");
}

bool source_is_around(const struct source *source)
{
	return !source->capture || source->scope.hides_tracer;
}

int source_fd(const struct source *source)
{
	return source->capture ? capture_fd(source->capture) : source->client.socket;
}

/* If the server has cut the trace short, the result is shown all the same, and then why. */
static int with_verdict(const struct source *source, int result, struct error *err)
{
	if (result < 0 || !source->client.is_finished || !*source->client.verdict.message)
		return result;
	*err = source->client.verdict;
	return source->client.status ? -ECANCELED : 0;
}

int source_poll(struct source *source, struct error *err)
{
	return source->capture ? capture_poll(source->capture, err)
			       : with_verdict(source, client_poll(&source->client, err), err);
}

bool source_all_targets_ended(const struct source *source)
{
	return source->capture ? capture_all_targets_ended(source->capture)
			       : source->client.have_targets_ended;
}

bool source_delays_interval(struct source *source, uint64_t due_ns)
{
	return source->capture && capture_delays_interval(source->capture, due_ns);
}

int source_end_interval(struct source *source, bool is_last, struct error *err)
{
	if (source->capture)
		return capture_end_interval(source->capture, is_last, err);
	return with_verdict(
		source,
		client_order(&source->client, is_last ? ORDER_END_TRACE : ORDER_END_INTERVAL, err),
		err);
}

int source_adopt_children(struct source *source, bool adopt, struct error *err)
{
	if (!source->capture)
		return client_order(&source->client, adopt ? ORDER_ADOPT : ORDER_ADOPT_NO_MORE,
				    err);
	capture_adopt_children(source->capture, adopt);
	return 0;
}

bool source_is_finished(const struct source *source)
{
	return source->client.is_finished;
}
