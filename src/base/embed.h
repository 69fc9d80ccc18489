#pragma once

/* Defines `name` as the text of a file. The Makefile must name that file as a dependency. */
#define EMBED(name, path)                                                                       \
	__asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection"); \
	extern __attribute__((visibility("hidden"))) const char name[] /* NOLINT: a declaration */
