/* Attaches every program of a BPF object, and keeps them attached until a signal ends it. */
#include <bpf/libbpf.h>
#include <err.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	struct bpf_program *program;
	struct bpf_object *object;

	if (argc != 2)
		errx(2, "usage: attach OBJECT.bpf.o");

	object = bpf_object__open(argv[1]);
	if (!object || bpf_object__load(object))
		err(1, "cannot load %s", argv[1]);

	bpf_object__for_each_program(program, object) {
		if (!bpf_program__attach(program))
			err(1, "cannot attach %s", bpf_program__name(program));
	}
	pause();
	return 0;
}
