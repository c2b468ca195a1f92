/*
 * partitions.h
 *		How the arguments of the partition functions make a command.
 */
#ifndef ACID_HIVE_API_PARTITIONS_H
#define ACID_HIVE_API_PARTITIONS_H

#include "table/ddl/partition_commands.h"

extern PartitionCommand partition_command(PartitionAction action, const NullableDatum *arguments);

#endif
