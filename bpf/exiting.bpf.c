/* Remembers who a thread is while that can still be read, for identify_even_exiting(). */
#include "bpf/scope.h"

SEC("tp_btf/sched_process_exit")
int BPF_PROG(exiting_remember, struct task_struct *task)
{
	struct thread_identity *last =
		scope_place(task) ? bpf_task_storage_get(&exiting_threads, task, NULL,
							 BPF_LOCAL_STORAGE_GET_F_CREATE)
				  : NULL;

	if (last)
		identify_thread(last, task, NO_TARGET);
	return 0;
}
