/*
 * partition_name.h
 *		Hive's escaping of the two sides of "key=value", one level of a partition's name.
 *
 * Escaped text has no "/", "=" or control character, so a level is always one directory, and
 * never "." or "..".  Results are not terminated; the functions return their lengths.
 */
#ifndef ACID_HIVE_LAYOUT_PARTITION_NAME_H
#define ACID_HIVE_LAYOUT_PARTITION_NAME_H

#include <stdbool.h>
#include <stddef.h>

#define NULL_PARTITION_VALUE "__HIVE_DEFAULT_PARTITION__"

/* The room that escaping so many bytes may need. */
#define ESCAPED_SIZE(length) (3 * (length))

/* Folds to lower case, and escapes a first character that would hide the directory. */
extern size_t escape_partition_key(const char *key, size_t length, char *result);

/* Never gives NULL_PARTITION_VALUE: that text itself has its first character escaped. */
extern size_t escape_partition_value(const char *value, size_t length, char *result);

/* The result is no longer than the input, and may hold any byte. */
extern size_t unescape_partition_text(const char *escaped, size_t length, char *result);

extern bool is_null_partition_value(const char *escaped, size_t length);

#endif
