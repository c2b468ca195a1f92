/*
 * options.c
 *		Parses, checks, stores and caches a table's options.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/reloptions.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_index.h"
#include "commands/defrem.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/hsearch.h"
#include "utils/inval.h"
#include "utils/jsonb.h"
#include "utils/rel.h"
#include "utils/syscache.h"
#include "utils/varlena.h"

#include "files/keys.h"
#include "files/options.h"

/* A row's identity has twelve bits for its bucket. */
#define MAX_TABLE_BUCKETS 4096

/* pg_class has no TOAST table, so the options must fit in a page with the rest of the row. */
#define MAX_TBLPROPERTIES_BYTES 4096

typedef struct CachedOptions
{
	Oid relid;
	TableOptions options;
} CachedOptions;

static const char *const option_names[] = {OPTION_PARTITIONED_BY,
										   OPTION_CLUSTERED_BY,
										   OPTION_BUCKETS,
										   "compression",
										   "no_auto_compaction",
										   "delta_num_threshold",
										   "delta_pct_threshold",
										   OPTION_TBLPROPERTIES,
										   "memtable",
										   OPTION_HISTORY_RETENTION,
										   OPTION_HISTORY_LIMIT};

static const struct
{
	const char *name;
	OrcCompression compression;
} compressions[] = {{"zlib", ORC_ZLIB},
					{"zstd", ORC_ZSTD},
					{"lz4", ORC_LZ4},
					{"snappy", ORC_SNAPPY},
					{"none", ORC_NONE}};

static HTAB *cache = NULL;
static uint64 cache_invalidations = 0;

bool
is_table_option(const DefElem *option)
{
	if (option->defnamespace != NULL)
		return false;
	for (size_t i = 0; i < lengthof(option_names); i++)
		if (strcmp(option->defname, option_names[i]) == 0)
			return true;
	return false;
}

static void
refuse_value(const char *option, const char *value, const char *detail)
{
	ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("invalid value for option \"%s\": \"%s\"", option, value),
					errdetail_internal("%s", detail)));
}

static AttrNumber
find_column(const char *option, const char *name, TupleDesc desc)
{
	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(desc, i);

		if (!column->attisdropped && strcmp(NameStr(column->attname), name) == 0)
			return (AttrNumber) (i + 1);
	}
	ereport(ERROR, (errcode(ERRCODE_UNDEFINED_COLUMN),
					errmsg("column \"%s\" named in option \"%s\" does not exist", name, option)));
}

static void
parse_key_columns(const char *option, const char *value, TupleDesc desc, KeyColumns *key)
{
	List *names;
	ListCell *cell;

	if (!SplitIdentifierString(pstrdup(value), ',', &names) || names == NIL)
		refuse_value(option, value, "The value must be column names separated by commas.");
	if (list_length(names) > MAX_KEY_COLUMNS)
		ereport(ERROR, (errcode(ERRCODE_TOO_MANY_COLUMNS),
						errmsg("option \"%s\" cannot name more than %d columns", option,
							   MAX_KEY_COLUMNS)));

	foreach(cell, names)
	{
		const char *name = lfirst(cell);
		AttrNumber attnum = find_column(option, name, desc);

		if (key_has_column(key, attnum))
			ereport(ERROR, (errcode(ERRCODE_DUPLICATE_COLUMN),
							errmsg("column \"%s\" appears more than once in option \"%s\"", name,
								   option)));
		key->attnums[key->count++] = attnum;
	}
}

char *
format_key_columns(const KeyColumns *key, TupleDesc desc)
{
	StringInfoData value;

	initStringInfo(&value);
	for (int i = 0; i < key->count; i++)
	{
		const char *name = NameStr(TupleDescAttr(desc, key->attnums[i] - 1)->attname);

		/* A keyword needs no quotes here. */
		if (name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")] != '\0')
			name = quote_identifier(name);
		appendStringInfo(&value, "%s%s", i > 0 ? "," : "", name);
	}
	return value.data;
}

static int
parse_bounded_int(const char *option, const char *value, int min, int max)
{
	int result = 0;

	if (!parse_int(value, &result, 0, NULL) || result < min || result > max)
		refuse_value(option, value, psprintf("Valid values are integers from %d to %d.", min, max));
	return result;
}

static bool
parse_boolean(const char *option, const char *value)
{
	bool result = false;

	if (!parse_bool(value, &result))
		refuse_value(option, value, "Valid values are \"true\" and \"false\".");
	return result;
}

static const char *
parse_compression(const char *option, const char *value, OrcCompression *compression)
{
	for (size_t i = 0; i < lengthof(compressions); i++)
		if (pg_strcasecmp(value, compressions[i].name) == 0)
		{
			*compression = compressions[i].compression;
			return compressions[i].name;
		}
	refuse_value(option, value,
				 "Valid values are \"zlib\", \"zstd\", \"lz4\", \"snappy\", and \"none\".");
	return NULL;
}

/* An interval, which may also be spelled as a setting is: "7 days", "7d" or "0". */
static int64
parse_retention(const char *value)
{
	Datum interval = DirectFunctionCall3(interval_in, CStringGetDatum(value),
										 ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1));
	double seconds =
		DatumGetFloat8(DirectFunctionCall2(interval_part, CStringGetTextDatum("epoch"), interval));

	if (seconds < 0 || seconds > INT_MAX)
		refuse_value(OPTION_HISTORY_RETENTION, value, "Valid values are from 0 to 68 years.");
	return (int64) (seconds * 1000);
}

static void
parse_history_option(const char *name, const char *value, HistoryOptions *options)
{
	if (strcmp(name, OPTION_HISTORY_RETENTION) == 0)
	{
		options->has_retention = true;
		options->retention_ms = parse_retention(value);
	}
	else if (strcmp(name, OPTION_HISTORY_LIMIT) == 0)
	{
		options->has_limit = true;
		if (!parse_int(value, &options->limit_kb, GUC_UNIT_KB, NULL) || options->limit_kb < -1)
			refuse_value(
				name, value,
				"Valid values are sizes below 2TB, such as \"500MB\", and -1 for the larger "
				"of 1GB and the size of the table.");
	}
}

/* Returns the value as it is to be stored. */
static const char *
parse_option(const char *name, const char *value, TupleDesc desc, TableOptions *options)
{
	if (strcmp(name, OPTION_PARTITIONED_BY) == 0)
	{
		parse_key_columns(name, value, desc, &options->partitioned_by);
		return format_key_columns(&options->partitioned_by, desc);
	}
	if (strcmp(name, OPTION_CLUSTERED_BY) == 0)
	{
		parse_key_columns(name, value, desc, &options->clustered_by);
		return format_key_columns(&options->clustered_by, desc);
	}
	if (strcmp(name, OPTION_BUCKETS) == 0)
	{
		options->buckets = parse_bounded_int(name, value, 1, MAX_TABLE_BUCKETS);
		return psprintf("%d", options->buckets);
	}
	if (strcmp(name, "compression") == 0)
		return parse_compression(name, value, &options->chunking.compression);
	if (strcmp(name, "no_auto_compaction") == 0)
	{
		options->no_auto_compaction = parse_boolean(name, value);
		return options->no_auto_compaction ? "true" : "false";
	}
	if (strcmp(name, "memtable") == 0)
	{
		options->memtable = parse_boolean(name, value) ? MEMTABLE_ON : MEMTABLE_OFF;
		return options->memtable == MEMTABLE_ON ? "true" : "false";
	}
	if (strcmp(name, "delta_num_threshold") == 0)
	{
		options->delta_num_threshold = parse_bounded_int(name, value, 1, INT_MAX);
		return psprintf("%d", options->delta_num_threshold);
	}
	if (strcmp(name, "delta_pct_threshold") == 0 &&
		(!parse_real(value, &options->delta_pct_threshold, 0, NULL) ||
		 options->delta_pct_threshold < 0 || options->delta_pct_threshold > 1e6))
		refuse_value(name, value, "Valid values are from 0 to 1000000; 0.1 means a tenth.");
	parse_history_option(name, value, &options->history);
	return value;
}

/* Leaves "buckets" at 0 if it is not given. */
static List *
parse_options(List *list, TupleDesc desc, TableOptions *options)
{
	List *canonical = NIL;
	ListCell *cell;

	*options = (TableOptions){.chunking = {ORC_ZLIB, ORC_CHUNK_SIZE, ORC_ROW_GROUP_ROWS},
							  .delta_num_threshold = -1,
							  .delta_pct_threshold = -1};
	foreach(cell, list)
	{
		DefElem *option = lfirst_node(DefElem, cell);
		const char *value = option->arg ? defGetString(option) : "true";

		value = parse_option(option->defname, value, desc, options);
		canonical = lappend(canonical,
							makeDefElem(option->defname, (Node *) makeString(pstrdup(value)), -1));
	}
	return canonical;
}

static void
check_key_column(const char *option, Form_pg_attribute column)
{
	bool partitions = strcmp(option, OPTION_PARTITIONED_BY) == 0;

	if (column->attgenerated != '\0' && column->attgenerated != ATTRIBUTE_GENERATED_STORED)
		ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
						errmsg("cannot use virtual generated column \"%s\" in option \"%s\"",
							   NameStr(column->attname), option),
						errhint("Declare the column as STORED.")));
	if (!(partitions ? type_can_partition(column->atttypid) : column_can_bucket(column)))
		ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
						errmsg("cannot use column \"%s\" of type %s in option \"%s\"",
							   NameStr(column->attname), format_type_be(column->atttypid), option),
						errhint("Use a column of a type such as integer, text or date.")));
}

static void
check_keys(const TableOptions *options, TupleDesc desc)
{
	for (int i = 0; i < options->partitioned_by.count; i++)
		check_key_column(OPTION_PARTITIONED_BY,
						 TupleDescAttr(desc, options->partitioned_by.attnums[i] - 1));

	for (int i = 0; i < options->clustered_by.count; i++)
	{
		AttrNumber attnum = options->clustered_by.attnums[i];
		Form_pg_attribute column = TupleDescAttr(desc, attnum - 1);

		check_key_column(OPTION_CLUSTERED_BY, column);
		if (key_has_column(&options->partitioned_by, attnum))
			ereport(
				ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("column \"%s\" cannot be in both \"partitioned_by\" and \"clustered_by\"",
						NameStr(column->attname)),
				 errdetail("All rows of a partition would fall into one bucket.")));
	}

	if ((options->clustered_by.count > 0) != (options->buckets > 0))
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("options \"clustered_by\" and \"buckets\" must be given together"),
						errhint("For example: WITH (clustered_by = 'id', buckets = 4).")));
}

static void
check_tblproperties(const char *value)
{
	static const char detail[] = "The value must be a JSON object whose values are strings.";
	Jsonb *properties;
	JsonbIterator *iterator;
	JsonbIteratorToken token;
	JsonbValue item;

	if (strlen(value) > MAX_TBLPROPERTIES_BYTES)
		ereport(ERROR, (errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
						errmsg("option \"%s\" cannot be longer than %d bytes", OPTION_TBLPROPERTIES,
							   MAX_TBLPROPERTIES_BYTES)));

	properties = DatumGetJsonbP(DirectFunctionCall1(jsonb_in, CStringGetDatum(value)));
	if (!JB_ROOT_IS_OBJECT(properties))
		refuse_value(OPTION_TBLPROPERTIES, value, detail);
	iterator = JsonbIteratorInit(&properties->root);
	while ((token = JsonbIteratorNext(&iterator, &item, true)) != WJB_DONE)
		if (token == WJB_VALUE && item.type != jbvString)
			refuse_value(OPTION_TBLPROPERTIES, value, detail);
}

List *
check_options(List *list, TupleDesc desc, TableOptions *options)
{
	List *canonical = parse_options(list, desc, options);
	ListCell *cell;

	check_keys(options, desc);
	foreach(cell, canonical)
	{
		DefElem *option = lfirst_node(DefElem, cell);

		if (strcmp(option->defname, OPTION_TBLPROPERTIES) == 0)
			check_tblproperties(strVal(option->arg));
	}
	options->buckets = Max(options->buckets, 1);
	return canonical;
}

static HeapTuple
copy_class_tuple(Oid relid)
{
	HeapTuple tuple = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(relid));

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for relation %u", relid);
	return tuple;
}

/* Either ours or all the others. */
static List *
options_in_tuple(HeapTuple tuple, bool ours)
{
	bool isnull;
	Datum array = SysCacheGetAttr(RELOID, tuple, Anum_pg_class_reloptions, &isnull);
	List *all = isnull ? NIL : untransformRelOptions(array);
	List *chosen = NIL;
	ListCell *cell;

	foreach(cell, all)
		if (is_table_option(lfirst(cell)) == ours)
			chosen = lappend(chosen, lfirst(cell));
	return chosen;
}

List *
stored_options(Oid relid)
{
	return options_in_tuple(copy_class_tuple(relid), true);
}

HistoryOptions
history_options(Oid relid)
{
	HeapTuple tuple = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(relid));
	HistoryOptions options = {0};
	ListCell *cell;

	foreach(cell, HeapTupleIsValid(tuple) ? options_in_tuple(tuple, true) : NIL)
		parse_history_option(lfirst_node(DefElem, cell)->defname, defGetString(lfirst(cell)),
							 &options);
	return options;
}

void
store_options(Oid relid, List *list)
{
	Relation classes = table_open(RelationRelationId, RowExclusiveLock);
	HeapTuple tuple = copy_class_tuple(relid);
	List *all = list_concat_copy(list, options_in_tuple(tuple, false));
	Datum array = transformRelOptions((Datum) 0, all, NULL, NULL, false, false);
	bool isnull = all == NIL;
	int column = Anum_pg_class_reloptions;

	tuple =
		heap_modify_tuple_by_cols(tuple, RelationGetDescr(classes), 1, &column, &array, &isnull);
	CatalogTupleUpdate(classes, &tuple->t_self, tuple);
	InvokeObjectPostAlterHook(RelationRelationId, relid, 0);
	table_close(classes, RowExclusiveLock);
	CommandCounterIncrement();
}

static void
forget_options(Datum argument, Oid relid)
{
	HASH_SEQ_STATUS scan;
	CachedOptions *entry;

	cache_invalidations++;
	if (OidIsValid(relid))
	{
		(void) hash_search(cache, &relid, HASH_REMOVE, NULL);
		return;
	}
	hash_seq_init(&scan, cache);
	while ((entry = hash_seq_search(&scan)) != NULL)
		(void) hash_search(cache, &entry->relid, HASH_REMOVE, NULL);
}

static void
create_cache(void)
{
	HASHCTL control = {.keysize = sizeof(Oid), .entrysize = sizeof(CachedOptions)};

	cache = hash_create("acid_hive table options", 16, &control, HASH_ELEM | HASH_BLOBS);
	CacheRegisterRelcacheCallback(forget_options, (Datum) 0);
}

static void
note_indexes(Relation rel, TableOptions *options)
{
	ListCell *cell;

	foreach(cell, rel->rd_rel->relhasindex ? RelationGetIndexList(rel) : NIL)
	{
		HeapTuple tuple = SearchSysCache1(INDEXRELID, ObjectIdGetDatum(lfirst_oid(cell)));
		Form_pg_index index;

		/* DROP INDEX CONCURRENTLY does not wait for readers that will not use it. */
		if (!HeapTupleIsValid(tuple))
			continue;
		index = (Form_pg_index) GETSTRUCT(tuple);
		options->has_indexes = true;
		options->has_key |= index->indisunique || index->indisexclusion;
		ReleaseSysCache(tuple);
	}
}

/* The new table of a rewrite gets its indexes only once it is full. */
static bool
replaces_indexed_table(Relation rel)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(rel->rd_rel->relrewrite));
	bool has_index;

	if (!HeapTupleIsValid(tuple))
		return false;
	has_index = ((Form_pg_class) GETSTRUCT(tuple))->relhasindex;
	ReleaseSysCache(tuple);
	return has_index;
}

void
table_options(Relation rel, TableOptions *options)
{
	Oid relid = RelationGetRelid(rel);
	uint64 invalidations = cache_invalidations;
	CachedOptions *entry;
	List *stored;

	if (cache == NULL)
		create_cache();
	entry = hash_search(cache, &relid, HASH_FIND, NULL);
	if (entry != NULL)
	{
		*options = entry->options;
		return;
	}

	stored = stored_options(relid);
	(void) parse_options(stored, RelationGetDescr(rel), options);
	options->buckets = Max(options->buckets, 1);

	note_indexes(rel, options);
	if (options->has_indexes || replaces_indexed_table(rel))
	{
		options->chunking.size = ORC_SMALL_CHUNK_SIZE;
		options->chunking.row_group_rows = ORC_SMALL_ROW_GROUP_ROWS;
	}
	if (invalidations == cache_invalidations)
	{
		entry = hash_search(cache, &relid, HASH_ENTER, NULL);
		entry->options = *options;
	}
}
