/*
 * simd.h
 *		Marks a function whose loops the compiler should turn into vector instructions.  On x86-64
 *		it is compiled twice, and the loader picks the version that the processor can run.
 */
#ifndef ACID_HIVE_ORC_SIMD_H
#define ACID_HIVE_ORC_SIMD_H

#include <stdint.h> /* for __GLIBC__ */

/* clang vectorizes at -O2 unasked. */
#if defined(__GNUC__) && !defined(__clang__)
#define ORC_VECTOR_LOOPS __attribute__((optimize("tree-vectorize", "vect-cost-model=dynamic")))
#else
#define ORC_VECTOR_LOOPS
#endif

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define ORC_VECTORIZED ORC_VECTOR_LOOPS __attribute__((target_clones("avx2", "default")))
#else
#define ORC_VECTORIZED ORC_VECTOR_LOOPS
#endif

#endif
