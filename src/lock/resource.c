/*
 * resource.c
 *		The tree of names in use: databases, their tables, and their partitions.
 */
#include "postgres.h"

#include "common/hashfn.h"

#include "lock/memory.h"
#include "lock/resource.h"

static const char *
name_at(const LockTarget *target, int level)
{
	const char *names[] = {target->db, target->table, target->partition, NULL};

	return names[level];
}

static uint32
hash_name(const Resource *parent, const char *name)
{
	return (uint32) hash_bytes_extended((const unsigned char *) name, (int) strlen(name),
										(uintptr_t) parent ^ (uint64) lock_space->loaded_at);
}

static Resource *
find_child(const Resource *parent, const char *name, uint32 hash)
{
	dlist_iter iter;

	dlist_foreach(iter, shared_hash_bucket(&lock_space->resources, hash))
	{
		Resource *resource = dlist_container(Resource, node.link, iter.cur);

		if (resource->node.hash == hash && resource->parent == parent &&
			strcmp(resource->name, name) == 0)
			return resource;
	}
	return NULL;
}

Resource *
resource_find_nearest(const LockTarget *target)
{
	Resource *nearest = NULL;
	const char *name;

	for (int level = 0; (name = name_at(target, level)) != NULL; level++)
	{
		Resource *child = find_child(nearest, name, hash_name(nearest, name));

		if (child == NULL)
			break;
		nearest = child;
	}
	return nearest;
}

Resource *
resource_find(const LockTarget *target)
{
	Resource *nearest = resource_find_nearest(target);

	return nearest != NULL && name_at(target, (int) nearest->level + 1) == NULL ? nearest : NULL;
}

static Size
size_at(int level, const char *name)
{
	return MAXALIGN(offsetof(Resource, name) + strlen(name) + 1) +
		   (level == LEVEL_PARTITION ? 0 : sizeof(Branch));
}

Size
resource_size(const LockTarget *target, const LockTarget *previous)
{
	Size size = 0;
	const char *name;

	for (int level = 0; (name = name_at(target, level)) != NULL; level++)
	{
		if (size > 0 || previous == NULL || name_at(previous, level) == NULL ||
			strcmp(name_at(previous, level), name) != 0)
			size += size_at(level, name);
	}
	return size;
}

static Resource *
create_child(Resource *parent, int level, const char *name, uint32 hash)
{
	Size size = size_at(level, name);
	Resource *resource = lock_memory_try_alloc(size);

	if (resource == NULL)
		return NULL;
	resource->parent = parent;
	resource->level = level;
	memcpy(resource->name, name, strlen(name) + 1);
	if (level != LEVEL_PARTITION)
		resource->branch = (Branch *) ((char *) resource + size - sizeof(Branch));
	for (int type = 0; type < LOCK_TYPES; type++)
	{
		dlist_init(&resource->on[type]);
		if (resource->branch != NULL)
			dlist_init(&resource->branch->below[type]);
	}
	dlist_init(&resource->notes);
	shared_hash_insert(&lock_space->resources, &resource->node, hash);
	if (parent != NULL)
		parent->references++;
	return resource;
}

Resource *
resource_get(const LockTarget *target)
{
	Resource *resource = NULL;
	const char *name;

	for (int level = 0; (name = name_at(target, level)) != NULL; level++)
	{
		Resource *parent = resource;
		uint32 hash = hash_name(parent, name);

		resource = find_child(parent, name, hash);
		if (resource == NULL)
			resource = create_child(parent, level, name, hash);
		if (resource != NULL)
			resource->references++;
		resource_put(parent);
		if (resource == NULL)
			break;
	}
	return resource;
}

void
resource_put(Resource *resource)
{
	while (resource != NULL && --resource->references == 0)
	{
		Resource *parent = resource->parent;

		shared_hash_remove(&lock_space->resources, &resource->node);
		lock_memory_free(resource);
		resource = parent;
	}
}

void
resource_names(const Resource *resource, LockTarget *target)
{
	const char *names[RESOURCE_LEVELS] = {NULL};

	for (; resource != NULL; resource = resource->parent)
		names[resource->level] = resource->name;
	target->db = names[LEVEL_DATABASE];
	target->table = names[LEVEL_TABLE];
	target->partition = names[LEVEL_PARTITION];
}
