#include <string.h>

#include "cli/commands.h"
#include "helpers/protocol.h"

int main(int argc, char **argv)
{
	/* The helper processes are this program, under another name. */
	if (argc == 1 && strcmp(argv[0], OPENER_NAME) == 0)
		return opener_main();
	if (argc == 1 && strcmp(argv[0], WORKER_NAME) == 0)
		return worker_main();
	if (argc == 1 && strcmp(argv[0], FETCHER_NAME) == 0)
		return fetcher_main();
	if (argc == 1 && strcmp(argv[0], KEEPER_NAME) == 0)
		return keeper_main();
	return cli_main(argc, argv);
}
