/*
 * settings.h
 *		The settings of maintenance.  All can be reloaded.
 */
#ifndef ACID_HIVE_MAINTENANCE_SETTINGS_H
#define ACID_HIVE_MAINTENANCE_SETTINGS_H

#define MAX_COMPACTORS 32

extern bool initiator_on;
extern int initiator_interval_ms;
extern int initiator_failure_threshold;
extern int initiator_retry_time_ms;
extern int delta_num_threshold;
extern double delta_pct_threshold;
extern int compactor_workers;
extern int compactor_timeout_ms;
extern int large_compaction_kb;
extern int compaction_history;
extern int cleaner_interval_ms;
extern int reaper_interval_ms;

extern void maintenance_settings_init(void);

#endif
