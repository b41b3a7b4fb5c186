/*
 * For writing a metric plugin. The layout and the names are those of Score-P's plugin interface,
 * version 1, so one binary serves both tools. Include this or Score-P's headers, not both.
 *
 * The plugin NAME is the library libNAME.so, which defines SCOREP_METRIC_PLUGIN_ENTRY(NAME).
 */
#ifndef LO2S_PLUGIN_H
#define LO2S_PLUGIN_H

#include <stdbool.h>
#include <stdint.h>

#define SCOREP_METRIC_PLUGIN_VERSION 1

/* What one instance of the plugin measures. lo2s serves the last two. */
typedef enum {
	SCOREP_METRIC_PER_THREAD,
	SCOREP_METRIC_PER_PROCESS,
	SCOREP_METRIC_PER_HOST,
	SCOREP_METRIC_ONCE
} SCOREP_MetricPer;

typedef enum {
	SCOREP_METRIC_STRICTLY_SYNC, /* Polled with get_current_value. */
	SCOREP_METRIC_SYNC,	     /* Polled with get_optional_value. */
	SCOREP_METRIC_ASYNC_EVENT,   /* Polled with get_all_values. */
	SCOREP_METRIC_ASYNC	     /* Asked once, at the end, with get_all_values. */
} SCOREP_MetricSynchronicity;

typedef enum {
	SCOREP_METRIC_SYNCHRONIZATION_MODE_BEGIN,
	SCOREP_METRIC_SYNCHRONIZATION_MODE_BEGIN_MPP,
	SCOREP_METRIC_SYNCHRONIZATION_MODE_END
} SCOREP_MetricSynchronizationMode;

typedef enum {
	SCOREP_METRIC_VALUE_INT64,
	SCOREP_METRIC_VALUE_UINT64,
	SCOREP_METRIC_VALUE_DOUBLE
} SCOREP_MetricValueType;

typedef enum {
	SCOREP_METRIC_BASE_BINARY,
	SCOREP_METRIC_BASE_DECIMAL
} SCOREP_MetricBase;

/* What a value is, and whether it holds since the start, now, since the last or until the next. */
typedef enum {
	SCOREP_METRIC_MODE_ACCUMULATED_START,
	SCOREP_METRIC_MODE_ACCUMULATED_POINT,
	SCOREP_METRIC_MODE_ACCUMULATED_LAST,
	SCOREP_METRIC_MODE_ACCUMULATED_NEXT,
	SCOREP_METRIC_MODE_ABSOLUTE_POINT,
	SCOREP_METRIC_MODE_ABSOLUTE_LAST,
	SCOREP_METRIC_MODE_ABSOLUTE_NEXT,
	SCOREP_METRIC_MODE_RELATIVE_POINT,
	SCOREP_METRIC_MODE_RELATIVE_LAST,
	SCOREP_METRIC_MODE_RELATIVE_NEXT
} SCOREP_MetricMode;

typedef struct {
	char *name;	   /* NULL ends an array of these. */
	char *description; /* May be NULL. */
	SCOREP_MetricMode mode;
	SCOREP_MetricValueType value_type;
	SCOREP_MetricBase base;
	int64_t exponent; /* A value counts in units times the base to this power. */
	char *unit;	  /* May be NULL. */
} SCOREP_Metric_Plugin_MetricProperties;

typedef struct {
	uint64_t timestamp; /* From the function that set_clock_function was given. */
	uint64_t value;	    /* The bits of the value, whatever its type. */
} SCOREP_MetricTimeValuePair;

/* Set all that is unused to zero. */
typedef struct {
	uint32_t plugin_version;
	SCOREP_MetricPer run_per;
	SCOREP_MetricSynchronicity sync;
	uint64_t delta_t; /* The least time between two polls; nanoseconds in lo2s. */

	int32_t (*initialize)(void); /* Returns 0 on success. */
	void (*finalize)(void);
	/* The metrics that one of the user's events stands for. Array and names are from malloc. */
	SCOREP_Metric_Plugin_MetricProperties *(*get_event_info)(char *event);
	int32_t (*add_counter)(char *metric_name); /* Returns an id; a negative one is a failure. */

	uint64_t (*get_current_value)(int32_t id);
	bool (*get_optional_value)(int32_t id, uint64_t *value); /* Returns whether it has one. */
	void (*set_clock_function)(uint64_t (*clock)(void));
	/* Returns the number of values since the last call. The list is from malloc. */
	uint64_t (*get_all_values)(int32_t id, SCOREP_MetricTimeValuePair **list);
	/* Optional. Called before the program starts, and after it has ended. */
	void (*synchronize)(bool is_responsible, SCOREP_MetricSynchronizationMode mode);

	uint64_t reserved[92];
} SCOREP_Metric_Plugin_Info;

#ifdef __cplusplus
#define LO2S_PLUGIN_LINKAGE extern "C"
#else
#define LO2S_PLUGIN_LINKAGE
#endif

#define SCOREP_METRIC_PLUGIN_ENTRY(name)                                                           \
	LO2S_PLUGIN_LINKAGE __attribute__((visibility("default")))                                 \
	SCOREP_Metric_Plugin_Info SCOREP_MetricPlugin_##name##_get_info(void)

#endif
