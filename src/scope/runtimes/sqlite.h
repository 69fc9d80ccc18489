/*
 * Looks into an SQLite database, as podman keeps one. The file may be a user's, so this takes no
 * lock, obeys no schema and reads a bounded amount, none of which the library would promise.
 */
#pragma once

/*
 * A text column of the row whose first column is `key`; the caller frees it. NULL if there is no
 * such row, or the file is damaged.
 */
char *sqlite_read_text(int fd, const char *table, const char *key, unsigned int column);
