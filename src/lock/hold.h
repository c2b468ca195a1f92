/*
 * hold.h
 *		What the holder of a lock does with it: renew, fence and release.
 */
#ifndef ACID_HIVE_LOCK_HOLD_H
#define ACID_HIVE_LOCK_HOLD_H

#include "datatype/timestamp.h"

/* Either id may be 0.  Returns the nearer of the new deadlines, or DT_NOEND. */
extern TimestampTz lock_heartbeat(int64 txn_id, int64 lock_id);

extern void lock_fence(int64 lock_id);

/* Returns whether it was still held or waiting. */
extern bool lock_release(int64 lock_id);

#endif
