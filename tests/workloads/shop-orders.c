/* shop-orders: the backend of the demo's shop. It answers after 50 ms, until it gets SIGUSR1. */
#include <signal.h>

#include "net/sockets.h"

static volatile sig_atomic_t is_mended;

static void mend(int signal)
{
	is_mended = signal;
}

static void scan_all_orders(void)
{
	usleep(50000);
}

int main(void)
{
	struct place own = place_of((char[]){ "tcp,127.0.0.1,5432" });
	int listener = listen_at(&own, SOMAXCONN);
	char byte;

	signal(SIGUSR1, mend);
	if (!gate_wait())
		return 0;
	for (int shop = accept(listener, NULL, NULL); read(shop, &byte, 1) == 1;) {
		if (!is_mended)
			scan_all_orders();
		require(write(shop, &byte, 1) == 1, "answer");
	}
	return 0;
}
