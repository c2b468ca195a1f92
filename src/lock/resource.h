/*
 * resource.h
 *		The tree of names in use: databases, their tables, and their partitions.
 *
 * Names are already folded.  The caller holds the manager's lock.
 */
#ifndef ACID_HIVE_LOCK_RESOURCE_H
#define ACID_HIVE_LOCK_RESOURCE_H

#include "lock/state.h"

/* The named resource; if nothing refers to it, its nearest ancestor in use, or NULL. */
extern Resource *resource_find_nearest(const LockTarget *target);
extern Resource *resource_find(const LockTarget *target);

/* Takes a reference.  Returns NULL if memory has run out. */
extern Resource *resource_get(const LockTarget *target);
extern void resource_put(Resource *resource);

/* The memory that a target may need, beyond what the one before it did. */
extern Size resource_size(const LockTarget *target, const LockTarget *previous);

/* Sets the three names, which point into shared memory. */
extern void resource_names(const Resource *resource, LockTarget *target);

#endif
