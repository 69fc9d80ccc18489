#pragma once

/* A function that keeps its name and its own frame, however far the compiler optimises. */
#if __has_attribute(noipa)
#define FRAME __attribute__((noipa))
#else
#define FRAME __attribute__((noinline))
#endif
