/* Turns the options into the settings of the BPF programs: whichever probes run. */
#pragma once

#include "bpf/settings.h"
#include "capture/capture.h"

/* Those that decide which build of the programs is opened. */
void settings_set_rare(struct settings *settings, const struct capture_options *options);
/* The others. `probes` are those that will run. */
void settings_from_options(struct settings *settings, const struct capture_options *options,
			   uint32_t probes, const struct scope *scope);
