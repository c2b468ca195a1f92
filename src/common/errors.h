/*
 * errors.h
 *		The SQLSTATEs that acid_hive adds to PostgreSQL's.  Clients retry by them.
 */
#ifndef ACID_HIVE_ERRORS_H
#define ACID_HIVE_ERRORS_H

#define ERRCODE_NO_SUCH_LOCK MAKE_SQLSTATE('L', 'K', '0', '0', '1')
#define ERRCODE_NO_SUCH_TXN MAKE_SQLSTATE('L', 'K', '0', '0', '2')
#define ERRCODE_TXN_ABORTED MAKE_SQLSTATE('L', 'K', '0', '0', '3')
#define ERRCODE_LOCK_IN_OPEN_TXN MAKE_SQLSTATE('L', 'K', '0', '0', '4')

#endif
