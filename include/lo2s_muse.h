/* The queries of lo2s.h under the names of TAU's MUSE interface. */
#ifndef LO2S_MUSE_H
#define LO2S_MUSE_H

#include "lo2s.h"

/** The first rising value, or -1 without one. */
static __inline__ double TauMuseQuery(void)
{
	double first = -1;
	lo2s_query(LO2S_RISING, &first, 1);
	return first;
}

static __inline__ int TauMuseMultipleQuery(double values[], int size)
{
	return lo2s_query(LO2S_RISING, values, size);
}

static __inline__ int TauMuseEventQuery(double values[], int size)
{
	return lo2s_query(LO2S_RATE, values, size);
}

static __inline__ int lo2s_muse_names_(enum lo2s_kind kind, char *names[], int size)
{
	const char **constant;
	__builtin_memcpy((void *)&constant, (void *)&names, sizeof(constant));
	return lo2s_query_names(kind, constant, size);
}

/** Stores pointers to names that must be neither changed nor freed. */
static __inline__ int TauMuseGetMetricsMono(char *names[], int size)
{
	return lo2s_muse_names_(LO2S_RISING, names, size);
}

static __inline__ int TauMuseGetMetricsNonMono(char *names[], int size)
{
	return lo2s_muse_names_(LO2S_RATE, names, size);
}

#endif
