/* Variables that release what they hold when they go out of scope. */
#pragma once

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define cleanup(function) __attribute__((cleanup(function)))

/* Defines `destructor_at`, for cleanup(), from a destructor of `type`. */
#define DEFINE_CLEANUP(type, destructor)                           \
	static inline void destructor##_at(typeof(type) *variable) \
	{                                                          \
		if (*variable)                                     \
			destructor(*variable);                     \
	}

static inline void free_at(void *variable)
{
	free(*(void **)variable);
}

static inline void close_at(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

DEFINE_CLEANUP(FILE *, fclose)
DEFINE_CLEANUP(DIR *, closedir)

#define cleanup_free cleanup(free_at)
#define cleanup_fd cleanup(close_at)
#define cleanup_file cleanup(fclose_at)
#define cleanup_dir cleanup(closedir_at)

/* Hand ownership to the caller: the variable no longer releases it. */
#define take_pointer(variable)                       \
	({                                           \
		typeof(variable) taken = (variable); \
		(variable) = NULL;                   \
		taken;                               \
	})

static inline int take_fd(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}
