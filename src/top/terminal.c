#include "top/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <termios.h>

#include "base/cleanup.h"
#include "base/ending.h"
#include "base/file.h"
#include "base/memory.h"

/* Its macros take many short names. */
#include <curses.h>
#include <term.h>

/* ncurses waits a second for the rest of a key that starts with Esc. */
#define ESCAPE_DELAY_MS 25

static struct {
	pid_t owner;
	volatile sig_atomic_t is_entered;
	struct termios modes;
	char farewell[256];
	int messages, real_stderr;
} terminal = { .messages = -1, .real_stderr = -1 };

bool terminal_is_usable(void)
{
	return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) &&
	       strcmp(getenv("TERM") ?: "dumb", "dumb") != 0;
}

static void show_messages(void)
{
	char block[4096];
	ssize_t size;

	if (terminal.real_stderr < 0)
		return;
	dup2(terminal.real_stderr, STDERR_FILENO);
	for (off_t at = 0; (size = pread(terminal.messages, block, sizeof(block), at)) > 0;
	     at += size)
		write_all(STDERR_FILENO, block, size);
}

/* ncurses may be in the middle of anything, so this does without it. */
static void restore_at_once(void)
{
	if (!terminal.is_entered || getpid() != terminal.owner)
		return;
	terminal.is_entered = false;
	write_all(STDOUT_FILENO, terminal.farewell, strlen(terminal.farewell));
	/* The other thread may still be drawing. */
	close(STDOUT_FILENO);
	tcsetattr(STDIN_FILENO, TCSANOW, &terminal.modes);
	show_messages();
}

static void die_cleanly(int number)
{
	restore_at_once();
	raise(number);
}

static void catch_fatal_signals(void)
{
	static const int harmless[] = { SIGCHLD, SIGCONT, SIGURG, SIGWINCH,
					SIGTSTP, SIGTTIN, SIGTTOU };
	struct sigaction cleanly = { .sa_handler = die_cleanly, .sa_flags = SA_RESETHAND }, present;

	for (int number = 1; number < NSIG; number++) {
		bool is_fatal =
			sigaction(number, NULL, &present) == 0 && present.sa_handler == SIG_DFL;

		for (size_t i = 0; i < COUNT_OF(harmless); i++)
			is_fatal &= number != harmless[i];
		if (is_fatal)
			sigaction(number, &cleanly, NULL);
	}
	ending_calls(restore_at_once);
}

int terminal_prepare(struct error *err)
{
	const char *type = getenv("TERM");
	sigset_t signals;
	int status;

	setlocale(LC_CTYPE, "");
	if (setupterm(type, STDOUT_FILENO, &status) == ERR || !cursor_address)
		return error_set(
			err, -ENOTSUP,
			"cannot draw on a terminal of type '%s'; set TERM=xterm, or pipe the output to get tables",
			type);
	/* The first byte cancels a sequence that was half written. */
	snprintf(terminal.farewell, sizeof(terminal.farewell), "\030%s%s%s%s",
		 exit_attribute_mode ?: "", keypad_local ?: "", cursor_normal ?: "",
		 exit_ca_mode ?: "\r\n");
	del_curterm(cur_term);
	sigemptyset(&signals);
	sigaddset(&signals, SIGWINCH);
	sigaddset(&signals, SIGTSTP);
	sigprocmask(SIG_BLOCK, &signals, NULL);

	int fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);

	return fd < 0 ? error_from_errno(err, "cannot wait for signals") : fd;
}

void terminal_enter(void)
{
	terminal.owner = getpid();
	tcgetattr(STDIN_FILENO, &terminal.modes);
	terminal.messages = isatty(STDERR_FILENO) ? memfd_create("messages", MFD_CLOEXEC) : -1;
	if (terminal.messages >= 0) {
		terminal.real_stderr = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
		dup2(terminal.messages, STDERR_FILENO);
	}
	catch_fatal_signals();
	terminal.is_entered = true;
	must(newterm(NULL, stdout, stdin));
	cbreak();
	noecho();
	nodelay(stdscr, true);
	keypad(stdscr, true);
	curs_set(0);
	set_escdelay(ESCAPE_DELAY_MS);
	if (!*(getenv("NO_COLOR") ?: "") && start_color() == OK && use_default_colors() == OK)
		for (short colour = COLOR_RED; colour <= COLOR_WHITE; colour++)
			init_pair(colour, colour, -1);
}

void terminal_answer(int fd)
{
	struct signalfd_siginfo received;
	struct winsize size;

	while (read(fd, &received, sizeof(received)) > 0) {
		if (received.ssi_signo != SIGTSTP)
			continue;
		endwin();
		terminal.is_entered = false;
		raise(SIGSTOP);
		terminal.is_entered = true;
		refresh();
	}
	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
		resizeterm(size.ws_row, size.ws_col);
	clearok(curscr, true);
}

void terminal_leave(void)
{
	if (!terminal.is_entered)
		return;
	endwin();
	terminal.is_entered = false;
	show_messages();
	close_at(&terminal.messages);
	close_at(&terminal.real_stderr);
}
