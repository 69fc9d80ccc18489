/* Loads libred.so and libblue.so in turn at one address, and spends 40 ms in each, 12 times. */
#include <dlfcn.h>
#include <err.h>
#include <stddef.h>

#include "../lib/workload.h"
#include "frame.h"

static void *last_address;

static inline __attribute__((always_inline)) void use(const char *path)
{
	void *library = dlopen(path, RTLD_NOW);

	require(library, path);

	void (*enter)(long) = dlsym(library, "enter");

	if (!enter || (last_address && enter != last_address))
		errx(1, "%s is not at the same address", path);
	last_address = enter;
	enter(40);
	dlclose(library);
}

FRAME static void use_red(void)
{
	use("/bin/libred.so");
	__asm__ volatile("");
}

FRAME static void use_blue(void)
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
