#include "base/library.h"

#include <dlfcn.h>
#include <stddef.h>

void *library_function(const char *library, const char *name)
{
#ifdef STATIC_BUILD
	(void)library;
	(void)name;
	return NULL;
#else
	void *handle = dlopen(library, RTLD_LAZY);

	return handle ? dlsym(handle, name) : NULL;
#endif
}
