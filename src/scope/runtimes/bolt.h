/* Looks into a bbolt database, as containerd and podman keep them, without taking its lock. */
#pragma once

#include <jansson.h>

/*
 * The text values of the bucket at `path`, a list of names that ends with NULL, as an object.
 * NULL if there is no such bucket, or the file is damaged.
 */
json_t *bolt_read_bucket(int fd, const char *const *path);
