/* Preloaded into ctbpf, detaches its probe of wake-ups, so that it misses them all. */
#include <bpf/libbpf.h>
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct bpf_link *bpf_program__attach(const struct bpf_program *prog)
{
	typeof(&bpf_program__attach) attach = dlsym(RTLD_NEXT, "bpf_program__attach");
	struct bpf_link *link = attach(prog);

	if (link && strcmp(bpf_program__name(prog), "sched_wakeup") == 0 &&
	    dup2(STDERR_FILENO, bpf_link__fd(link)) >= 0)
		fputs("Deaf to wake-ups.\n", stderr);
	return link;
}
