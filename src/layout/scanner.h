/*
 * scanner.h
 *		The steps of this folder's parsers.  Each advances *text only if it returns true.
 */
#ifndef ACID_HIVE_LAYOUT_SCANNER_H
#define ACID_HIVE_LAYOUT_SCANNER_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static inline bool
scan_word(const char **text, const char *word)
{
	size_t length = strlen(word);

	if (strncmp(*text, word, length) != 0)
		return false;
	*text += length;
	return true;
}

/* Digits alone: strtoll would also take spaces and signs. */
static inline bool
scan_number(const char **text, int64_t maximum, int64_t *number)
{
	const char *next = *text;
	int64_t value = 0;

	for (; *next >= '0' && *next <= '9'; next++)
		if (__builtin_mul_overflow(value, 10, &value) ||
			__builtin_add_overflow(value, *next - '0', &value))
			return false;
	if (next == *text || value > maximum)
		return false;
	*text = next;
	*number = value;
	return true;
}

#endif
