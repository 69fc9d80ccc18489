#include "symbols/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdbool.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/memory.h"

/* libiberty works on the stack. Its own limit, 1,024 bytes, is too low for real templates. */
#define MAX_MANGLED_LENGTH 8192

typedef int demangler(const char *mangled, int options, demangle_callbackref add, void *context);

struct spelling {
	char text[MAX_NAME_LENGTH];
	size_t length;
	jmp_buf when_full;
};

static void add_text(const char *text, size_t length, void *context)
{
	struct spelling *spelling = context;

	length = MIN(length, sizeof(spelling->text) - spelling->length);
	memcpy(spelling->text + spelling->length, text, length);
	spelling->length += length;
	/* Back references let a short symbol spell out terabytes. */
	if (spelling->length == sizeof(spelling->text))
		longjmp(spelling->when_full, 1);
}

static bool spell(demangler *language, const char *mangled, int options, struct spelling *spelling)
{
	spelling->length = 0;
	if (setjmp(spelling->when_full))
		return true;
	return language(mangled, options, add_text, spelling);
}

char *demangle(const char *symbol)
{
	cleanup_free char *mangled = must(strndup(symbol, MAX_MANGLED_LENGTH));
	struct spelling spelling;

	mangled[strcspn(mangled, "@")] = '\0';
	/* Rust first, since its older symbols are valid C++ too. */
	if (strlen(mangled) < MAX_MANGLED_LENGTH &&
	    (spell(rust_demangle_callback, mangled, DMGL_NO_OPTS, &spelling) ||
	     spell(cplus_demangle_v3_callback, mangled, DMGL_NO_RECURSE_LIMIT, &spelling)))
		return must(strndup(spelling.text, spelling.length));
	return must(strndup(mangled, MAX_NAME_LENGTH));
}
