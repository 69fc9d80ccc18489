#pragma once

/* The Makefile reads it from here. */
#define VERSION "0.1.0"
