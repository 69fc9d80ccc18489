/* witness FILE...: reports how often these were opened, and how many lost their file system. */
#include "lib/workload.h"

#include <sys/inotify.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	int events = inotify_init1(IN_NONBLOCK);
	struct inotify_event event;
	int opened = 0, unmounted = 0;

	/* A watch pins no mount, and hears of the end of the last one, in whatever namespace. */
	for (int i = 1; i < argc; i++)
		require(inotify_add_watch(events, argv[i], IN_OPEN) >= 0, argv[i]);
	while (gate_wait()) {
		while (read(events, &event, sizeof(event)) == sizeof(event)) {
			opened += !!(event.mask & IN_OPEN);
			unmounted += !!(event.mask & IN_UNMOUNT);
		}
		gate_report("{\"opened\": %d, \"unmounted\": %d}", opened, unmounted);
	}
	return 0;
}
