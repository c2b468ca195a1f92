/*
 * template.h
 *		Refuses CREATE DATABASE from a template whose tables' files the copy would share.
 */
#ifndef ACID_HIVE_TABLE_TEMPLATE_H
#define ACID_HIVE_TABLE_TEMPLATE_H

extern void template_hooks_init(void);

#endif
