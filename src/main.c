#include <string.h>

#include "cli/commands.h"
#include "isolation/protocol.h"

int main(int argc, char **argv)
{
	/* The helper processes are this program, under another name. */
	if (argc == 1 && strcmp(argv[0], OPENER_NAME) == 0)
		return opener_main();
	if (argc == 1 && strcmp(argv[0], WORKER_NAME) == 0)
		return worker_main();
	if (argc == 1 && strcmp(argv[0], FETCHER_NAME) == 0)
		return fetcher_main();
	if (argc == 1 && strcmp(argv[0], STORE_WRITER_NAME) == 0)
		return store_writer_main();
	return cli_main(argc, argv);
}
