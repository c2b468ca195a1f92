/*
 * partition_name.c
 *		Hive's escaping of partition keys and values.
 */
#include "layout/partition_name.h"

#include <string.h>

#include "layout/names.h"

static inline bool
needs_escape(unsigned char byte)
{
	static const bool special[256] = {
		['"'] = true,  ['#'] = true, ['%'] = true, ['\''] = true, ['*'] = true,
		['/'] = true,  [':'] = true, ['='] = true, ['?'] = true,  ['['] = true,
		['\\'] = true, [']'] = true, ['^'] = true, ['{'] = true,  [0x7f] = true,
	};

	return byte < ' ' || special[byte];
}

static inline size_t
put_byte(unsigned char byte, bool force_escape, char *result)
{
	static const char digits[] = "0123456789ABCDEF";

	if (!force_escape && !needs_escape(byte))
	{
		result[0] = (char) byte;
		return 1;
	}
	result[0] = '%';
	result[1] = digits[byte >> 4];
	result[2] = digits[byte & 15];
	return 3;
}

size_t
escape_partition_key(const char *key, size_t length, char *result)
{
	size_t used = 0;

	for (size_t i = 0; i < length; i++)
	{
		unsigned char byte = key[i];

		if (byte >= 'A' && byte <= 'Z')
			byte += 'a' - 'A';
		used += put_byte(byte, i == 0 && is_hidden_name(key), result + used);
	}
	return used;
}

size_t
escape_partition_value(const char *value, size_t length, char *result)
{
	bool looks_null = is_null_partition_value(value, length);
	size_t used = 0;

	for (size_t i = 0; i < length; i++)
		used += put_byte(value[i], i == 0 && looks_null, result + used);
	return used;
}

static int
hex_value(char digit)
{
	if (digit >= '0' && digit <= '9')
		return digit - '0';
	if (digit >= 'a' && digit <= 'f')
		return digit - 'a' + 10;
	if (digit >= 'A' && digit <= 'F')
		return digit - 'A' + 10;
	return -1;
}

size_t
unescape_partition_text(const char *escaped, size_t length, char *result)
{
	size_t used = 0;

	for (size_t i = 0; i < length; i++)
	{
		if (escaped[i] == '%' && i + 2 < length && hex_value(escaped[i + 1]) >= 0 &&
			hex_value(escaped[i + 2]) >= 0)
		{
			result[used++] = (char) (hex_value(escaped[i + 1]) * 16 + hex_value(escaped[i + 2]));
			i += 2;
		}
		else
			result[used++] = escaped[i];
	}
	return used;
}

bool
is_null_partition_value(const char *escaped, size_t length)
{
	return length == strlen(NULL_PARTITION_VALUE) &&
		   memcmp(escaped, NULL_PARTITION_VALUE, length) == 0;
}
