/* shop-visitors: sends the demo's shop one request after the other. */
#include "net/sockets.h"

int main(void)
{
	struct place shop = place_of((char[]){ "tcp,127.0.0.1,8080" });
	char byte = 0;

	if (!gate_wait())
		return 0;
	for (int fd = connect_to(&shop); write(fd, &byte, 1) == 1 && read(fd, &byte, 1) == 1;)
		usleep(1000);
	return 0;
}
