/* Block devices by name and by number, as sysfs lists them. Numbers are packed as the kernel's. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "bpf/block_types.h"

/* `text` is a name, a path or MAJOR:MINOR. The device must be one that has requests. */
int block_device_find(const char *text, uint32_t *device, struct error *err);
/* With where it lies on its disk, if it is a partition. */
struct chosen_device block_device_locate(uint32_t device);
/* MAJOR:MINOR if it has no name. The caller frees it. */
char *block_device_name(uint32_t device);
/* False unless `text` starts with MAJOR:MINOR. Moves it past that. */
bool block_device_parse(const char **text, uint32_t *device);
