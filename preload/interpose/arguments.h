/*
 * Parameter and argument lists for functions whose arguments are all integers or pointers, and are
 * passed on untouched. The upper half of one that is really an int is undefined.
 */
#pragma once

#define PARAMS_0 void
#define ARGS_0
#define PARAMS_1 long a
#define PARAMS_2 PARAMS_1, long b
#define PARAMS_3 PARAMS_2, long c
#define PARAMS_4 PARAMS_3, long d
#define PARAMS_5 PARAMS_4, long e
#define PARAMS_6 PARAMS_5, long f
#define PARAMS_7 PARAMS_6, long g
#define PARAMS_8 PARAMS_7, long h
#define PARAMS_9 PARAMS_8, long i
#define PARAMS_10 PARAMS_9, long j
#define PARAMS_11 PARAMS_10, long k
#define PARAMS_12 PARAMS_11, long l
#define PARAMS_13 PARAMS_12, long m
#define ARGS_1 a
#define ARGS_2 ARGS_1, b
#define ARGS_3 ARGS_2, c
#define ARGS_4 ARGS_3, d
#define ARGS_5 ARGS_4, e
#define ARGS_6 ARGS_5, f
#define ARGS_7 ARGS_6, g
#define ARGS_8 ARGS_7, h
#define ARGS_9 ARGS_8, i
#define ARGS_10 ARGS_9, j
#define ARGS_11 ARGS_10, k
#define ARGS_12 ARGS_11, l
#define ARGS_13 ARGS_12, m
