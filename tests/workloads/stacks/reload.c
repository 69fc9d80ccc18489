/* Loads libred.so and libblue.so in turn at one address, and spends 40 ms in each, 12 times. */
#include <dlfcn.h>
#include <stddef.h>

#include "../lib/workload.h"

static void *last_address;

static inline __attribute__((always_inline)) void use(const char *path)
{
	void *library = dlopen(path, RTLD_NOW);

	require(library, path);

	void (*enter)(long) = dlsym(library, "enter");

	require(enter && (!last_address || enter == last_address), "the same address");
	last_address = enter;
	enter(40);
	dlclose(library);
}

__attribute__((noipa)) static void use_red(void)
{
	use("/bin/libred.so");
	__asm__ volatile("");
}

__attribute__((noipa)) static void use_blue(void)
{
	use("/bin/libblue.so");
	__asm__ volatile("");
}

int main(void)
{
	while (gate_wait()) {
		for (int i = 0; i < 12; i++) {
			use_red();
			use_blue();
		}
		gate_report("{}");
	}
	return 0;
}
