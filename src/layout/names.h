/*
 * names.h
 *		Hive's names for the directories and files of a transactional table.
 */
#ifndef ACID_HIVE_LAYOUT_NAMES_H
#define ACID_HIVE_LAYOUT_NAMES_H

#include <stdbool.h>
#include <stdint.h>

#define ACID_NAME_SIZE 96
#define ACID_VERSION_FILE "_orc_acid_version"
#define ACID_METADATA_FILE "_metadata_acid"
#define FLUSH_LENGTH_SUFFIX "_flush_length"
#define NO_STATEMENT (-1)

typedef enum DirectoryKind
{
	DIRECTORY_BASE,
	DIRECTORY_DELTA,
	DIRECTORY_DELETE_DELTA
} DirectoryKind;

typedef struct AcidDirectory
{
	DirectoryKind kind;
	int64_t min_write_id; /* 0 for a base */
	int64_t max_write_id;
	int statement;		   /* NO_STATEMENT for a base or a compacted range */
	int64_t visibility_id; /* Hive 4's "_v" suffix, or 0; we never write one */
} AcidDirectory;

extern void format_directory_name(const AcidDirectory *directory, char name[ACID_NAME_SIZE]);
extern bool parse_directory_name(const char *name, AcidDirectory *directory);
extern void format_bucket_name(int bucket, char name[ACID_NAME_SIZE]);
/* bucket_00003, or Hive 4's bucket_00003_0, whose attempt is otherwise -1. */
extern bool parse_bucket_name(const char *name, int *bucket, int *attempt);
/* 000003_0 or 000003_0_copy_1: the plain file of a bucket. */
extern bool parse_original_name(const char *name, int *bucket);
/* Does every engine pass over this file or directory? */
extern bool is_hidden_name(const char *name);
/* "base", "delta" or "delete_delta" */
extern const char *directory_kind_name(DirectoryKind kind);

#endif
