/*
 * Parameter and argument lists for functions whose arguments are all integers or pointers, and are
 * passed on untouched. The upper half of one that is really an int is undefined.
 */
#pragma once

#define WORDS_0 void
#define VALUES_0
#define WORDS_1 long a
#define WORDS_2 WORDS_1, long b
#define WORDS_3 WORDS_2, long c
#define WORDS_4 WORDS_3, long d
#define WORDS_5 WORDS_4, long e
#define WORDS_6 WORDS_5, long f
#define WORDS_7 WORDS_6, long g
#define WORDS_8 WORDS_7, long h
#define WORDS_9 WORDS_8, long i
#define WORDS_10 WORDS_9, long j
#define WORDS_13 WORDS_10, long k, long l, long m
#define VALUES_1 a
#define VALUES_2 VALUES_1, b
#define VALUES_3 VALUES_2, c
#define VALUES_4 VALUES_3, d
#define VALUES_5 VALUES_4, e
#define VALUES_6 VALUES_5, f
#define VALUES_7 VALUES_6, g
#define VALUES_8 VALUES_7, h
#define VALUES_9 VALUES_8, i
#define VALUES_10 VALUES_9, j
#define VALUES_13 VALUES_10, k, l, m
