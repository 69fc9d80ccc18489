/* Libraries that are loaded only when needed: with their TLS, they would slow every start. */
#pragma once

/* NULL if the library is not installed, and always in the static build. */
void *library_function(const char *library, const char *name);

#define LIBRARY_FUNCTION(library, name) ((typeof(name) *)library_function((library), #name))
