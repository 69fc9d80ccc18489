#include <sys/param.h>

#include "view/comparison.h"
#include "view/json.h"

#define MAX_DELAYERS_SHOWN 8

static bool is_empty(const struct runq *runq)
{
	return !runq->wait.count && !runq_waiting_ns(runq) && !runq->total_ns[TIME_THROTTLED];
}

static void print_delayers(const struct output *output, const struct runq *runq)
{
	delayer_list delayers = runq_delayers(runq);

	if (delayers.count)
		fprintf(output->file, "\n%9s  %6s  WHO HAD THE CPU\n", "WAITED", "SHARE");
	for (size_t i = 0; i < MIN(delayers.count, MAX_DELAYERS_SHOWN); i++) {
		const struct delayer *delayer = &delayers.items[i];

		print_padded(output, format_duration(delayer->total_ns, output->unicode).text, 9);
		fprintf(output->file, "  %6s  ",
			format_percent(delayer->total_ns, runq_waiting_ns(runq)).text);
		print_untrusted(output, delayer->name);
		if (*delayer->detail) {
			fputs(delayer->kind == DELAYER_HOST ? " (most in cgroup " : " (",
			      output->file);
			print_untrusted(output, delayer->detail);
			fputc(')', output->file);
		}
		fputc('\n', output->file);
	}
	array_free(&delayers);
}

static struct compared summarize(const struct trace *trace, const struct traced_target *target,
				 const struct output *output)
{
	const struct runq *runq = &target->runq;
	delayer_list delayers = runq_delayers(runq);
	char *top = delayers.count ? must_copy_string(delayers.items->name) : NULL;

	(void)trace;
	array_free(&delayers);
	return (struct compared){
		runq_waiting_ns(runq) + runq->total_ns[TIME_THROTTLED],
		{ format_count(runq->wait.count),
		  format_duration(runq_waiting_ns(runq), output->unicode),
		  format_duration(histogram_percentile(&runq->wait, 99), output->unicode),
		  format_duration(runq->total_ns[TIME_THROTTLED], output->unicode) },
		top
	};
}

void view_runq_text(const struct trace *trace, const struct output *output)
{
	print_comparison(output, trace,
			 &(struct comparison){ { "WAITS", "WAITED", "P99", "THROTTLED" },
					       "MOST BEHIND",
					       summarize });
	trace_for_each_target(target, trace) {
		const struct runq *runq = &target->runq;
		const struct histogram *waits = &runq->wait;

		/* A thread that never got the CPU has one wait, which is not over. */
		print_target_heading(output, trace, target, waits->count ?: !is_empty(runq),
				     "wait");
		if (is_empty(runq))
			continue;
		fprintf(output->file, "\nWaited for a CPU: %s; p50 %s, p99 %s, max %s\n",
			format_duration(runq_waiting_ns(runq), output->unicode).text,
			format_duration(histogram_percentile(waits, 50), output->unicode).text,
			format_duration(histogram_percentile(waits, 99), output->unicode).text,
			format_duration(waits->max_ns, output->unicode).text);
		print_histogram(output, waits);
		print_delayers(output, runq);
		if (runq->total_ns[TIME_THROTTLED])
			fprintf(output->file,
				"\nThrottled by a CPU limit, its own or a parent's: %s more\n",
				format_duration(runq->total_ns[TIME_THROTTLED], output->unicode)
					.text);
		print_advice(output, target);
	}
	print_closing(output, trace);
}

static json_t *json_delayers(const struct runq *runq)
{
	static const char *const kinds[DELAYER_KIND_COUNT] = {
		[DELAYER_OWN] = "own",
		[DELAYER_IDLE] = "idle",
		[DELAYER_CONTAINER] = "container",
		[DELAYER_HOST] = "host",
		[DELAYER_UNKNOWN] = "unknown",
		[DELAYER_LOST] = "lost",
	};
	delayer_list delayers = runq_delayers(runq);
	json_t *array = json_array();

	array_for_each(delayer, &delayers) {
		json_t *object = json_append_object(array);

		json_add(object, "name", json_text(delayer->name));
		json_add(object, "kind", json_text(kinds[delayer->kind]));
		if (*delayer->detail)
			json_add(object, delayer->kind == DELAYER_HOST ? "cgroup" : "pod",
				 json_text(delayer->detail));
		json_add_number(object, "total_ns", delayer->total_ns);
	}
	array_free(&delayers);
	return array;
}

void view_runq_json(const struct trace *trace, const struct output *output)
{
	struct json_writer writer = json_begin_result(trace, output);

	trace_for_each_target(target, trace) {
		json_t *object = json_target(trace, target, is_empty(&target->runq));

		json_add_histogram(json_add(object, "wait", json_object()), &target->runq.wait);
		json_add_number(object, "waiting_ns", runq_waiting_ns(&target->runq));
		json_add_number(object, "throttled_ns", target->runq.total_ns[TIME_THROTTLED]);
		json_add(object, "delayed_by", json_delayers(&target->runq));
		json_write(&writer, object);
	}
	json_end_result(&writer, NULL);
}
