/* Repeated rounds of discovery, over state files that name this test's own children. */
#include <ftw.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/proc.h"
#include "scope/runtimes/docker_socket.h"
#include "scope/runtimes/merge.h"
#include "scope/runtimes/processes.h"
#include "scope/runtimes/runtimes.h"
#include "tests/unit/unit.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static char directory[32];
static struct state_files files;
static struct table processes;
static struct containers containers;
static pid_t children[2];

static int set_up(__attribute__((unused)) void **state)
{
	strcpy(directory, "/tmp/ctbpf-unit-XXXXXX");
	if (!mkdtemp(directory) || chdir(directory) < 0)
		return -1;
	for (size_t i = 0; i < COUNT_OF(children); i++) {
		children[i] = fork();
		if (children[i] < 0)
			return -1;
		if (children[i] == 0)
			_exit(pause());
	}
	return 0;
}

static int remove_entry(const char *path, __attribute__((unused)) const struct stat *status,
			__attribute__((unused)) int kind, __attribute__((unused)) struct FTW *place)
{
	return remove(path);
}

static int tear_down(__attribute__((unused)) void **state)
{
	for (size_t i = 0; i < COUNT_OF(children); i++) {
		kill(children[i], SIGKILL);
		waitpid(children[i], NULL, 0);
	}
	state_files_release(&files);
	first_processes_release(&processes);
	containers_release(&containers);
	return nftw(directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void write_file(const char *path, const char *text)
{
	cleanup_free char *parent = must_copy_string(path);

	for (char *slash = parent; (slash = strchr(slash, '/')); *slash++ = '/') {
		*slash = '\0';
		mkdir(parent, 0755);
	}

	cleanup_file FILE *file = must(fopen(path, "w"));

	fputs(text, file);
}

static void write_state(const char *path, pid_t pid, const char *bundle)
{
	struct proc_stat stat;

	assert_true(proc_read_stat(pid, &stat));

	cleanup_free char *text = must_format(
		"{\"init_process_pid\": %d, \"init_process_start\": %llu, \"config\": {\"labels\": [\"bundle=%s\"]}}",
		pid, (unsigned long long)stat.start_ticks, bundle);

	write_file(path, text);
}

static void discover(void)
{
	state_files_begin(&files, &containers.trouble);
	oci_scan_root(&files, 0, "first");
	oci_scan_root(&files, 0, "second");
	podman_scan(&files, &(struct storage_roots){ "absent", "absent" });
	state_files_end(&files);
	first_processes_sweep(&processes, true);
	sightings_merge(&files, &processes, &containers);
}

static pid_t pid_of(const char *id)
{
	const struct container *container = containers_with_id(&containers, id);

	return container ? container->pid : -1;
}

TEST(a_half_written_file_is_no_trouble_and_is_tried_again)
{
	write_file("first/web/state.json", "{\"init_process_pid\": 1");
	discover();
	assert_int_equal(containers.all.count, 0);
	assert_string_equal(containers.trouble.message, "");

	write_state("first/web/state.json", children[0], "/bundle");
	discover();
	assert_int_equal(pid_of("web"), children[0]);

	write_file("first/web/state.json", "");
	discover();
	assert_int_equal(pid_of("web"), children[0]);
}

TEST(a_file_is_not_parsed_again_once_it_is_still_and_is_forgotten_when_it_goes)
{
	uint64_t deadline_ns = monotonic_ns() + 30 * NS_PER_SECOND;

	write_state("first/web/state.json", children[0], "/bundle");
	do
		discover();
	while (files.has_changed && monotonic_ns() < deadline_ns);
	assert_false(files.has_changed);
	assert_int_equal(pid_of("web"), children[0]);

	unlink("first/web/state.json");
	rmdir("first/web");
	discover();
	assert_true(files.has_changed);
	assert_int_equal(table_count(&files.entries), 0);
}

TEST(a_container_stops_with_its_process_even_before_that_is_reaped)
{
	siginfo_t ending;

	write_state("first/web/state.json", children[0], "/bundle");
	discover();
	kill(children[0], SIGKILL);
	waitid(P_PID, children[0], &ending, WEXITED | WNOWAIT);
	discover();
	assert_int_equal(pid_of("web"), 0);
	assert_int_equal(table_count(&processes), 0);
}

TEST(a_container_waits_for_the_name_that_its_engine_has_for_it)
{
	write_state("first/" ID "/state.json", children[0], "store/vfs-containers/" ID "/userdata");
	discover();
	assert_int_equal(containers.all.count, 0);

	write_file("store/vfs-containers/containers.json",
		   "[{\"id\": \"" ID "\", \"names\": [\"web\"]}]");
	discover();
	assert_int_equal(pid_of(ID), children[0]);
	assert_string_equal(containers.all.items->name, "web");
}

TEST(namesakes_keep_their_ids_while_they_run)
{
	write_state("second/web/state.json", children[0],
		    "/state/io.containerd.runtime.v2.task/default/web");
	discover();
	write_state("first/web/state.json", children[1], "/bundle");
	discover();
	assert_int_equal(pid_of("web"), children[0]);
	assert_int_equal(pid_of("runc/web"), children[1]);

	unlink("second/web/state.json");
	discover();
	assert_int_equal(pid_of("web"), -1);
	assert_int_equal(pid_of("runc/web"), children[1]);
}

TEST(a_silent_daemon_is_not_waited_for_and_is_asked_once)
{
	cleanup_fd int daemon = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
	struct sockaddr_un address = { AF_UNIX, "docker.sock" };
	uint64_t deadline_ns = monotonic_ns() + 30 * NS_PER_SECOND;
	struct docker_socket docker = {};
	int rounds = 0;

	assert_int_equal(
		bind(daemon, (struct sockaddr *)&address, sizeof(address)) | listen(daemon, 8), 0);
	setenv("DOCKER_HOST", "unix://docker.sock", true);
	for (; !*containers.trouble.message && monotonic_ns() < deadline_ns; rounds++) {
		state_files_begin(&files, &containers.trouble);
		docker_socket_scan(&docker, &files, false);
	}
	assert_contains(containers.trouble.message, "no answer");
	assert_true(rounds > 1);
	docker_socket_scan(&docker, &files, false);
	docker_socket_release(&docker);

	cleanup_fd int first = accept(daemon, NULL, NULL), second = accept(daemon, NULL, NULL);

	assert_true(first >= 0 && second < 0);
}

#define FRESH(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

RUN_TESTS(FRESH(a_half_written_file_is_no_trouble_and_is_tried_again),
	  FRESH(a_file_is_not_parsed_again_once_it_is_still_and_is_forgotten_when_it_goes),
	  FRESH(a_container_stops_with_its_process_even_before_that_is_reaped),
	  FRESH(a_container_waits_for_the_name_that_its_engine_has_for_it),
	  FRESH(namesakes_keep_their_ids_while_they_run),
	  FRESH(a_silent_daemon_is_not_waited_for_and_is_asked_once))
