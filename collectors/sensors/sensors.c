/* -S: temperatures, voltages, fans and the like. */
#include "base/log.h"
#include "collectors/polling.h"

struct sensor_input {
	const struct sensors_chip_name *chip;
	int number;
	char *name; /**< chip/feature (label) */
	const char *unit;
	uint32_t metric; /**< 0 for one that is left out. */
};

typedef ARRAY(struct sensor_input) sensor_inputs;

struct sensors {
	sensor_inputs inputs;
	struct polling polling;
};

#if HAVE_LIBSENSORS
#include <sensors/error.h>
#include <sensors/sensors.h>

#include "base/lazy_library.h"
#include "collectors/sensors/options.h"

LAZY_LIBRARY(lm, SENSORS_API_VERSION >= 0x500 ? "libsensors.so.5" : "libsensors.so.4", sensors_init,
	     sensors_cleanup, sensors_strerror, sensors_get_detected_chips,
	     sensors_snprintf_chip_name, sensors_get_features, sensors_get_subfeature,
	     sensors_get_label, sensors_get_value);

/** The library's state is global, so there is one list of inputs at a time. */
static bool is_initialised;

/** A feature's input is the first of these that it has. */
static const struct {
	sensors_subfeature_type type;
	const char *unit;
} kinds[] = {
	{ SENSORS_SUBFEATURE_IN_INPUT, "V" },	    { SENSORS_SUBFEATURE_FAN_INPUT, "RPM" },
	{ SENSORS_SUBFEATURE_TEMP_INPUT, "°C" },    { SENSORS_SUBFEATURE_POWER_INPUT, "W" },
	{ SENSORS_SUBFEATURE_POWER_AVERAGE, "W" },  { SENSORS_SUBFEATURE_ENERGY_INPUT, "J" },
	{ SENSORS_SUBFEATURE_CURR_INPUT, "A" },	    { SENSORS_SUBFEATURE_VID, "V" },
	{ SENSORS_SUBFEATURE_HUMIDITY_INPUT, "%" },
};

/** @return NULL, or the library's words for the failure. */
static const char *sensor_input_read(const struct sensor_input *input, double *ret)
{
	int error = lm.sensors_get_value(input->chip, input->number, ret);
	return error ? lm.sensors_strerror(error) : NULL;
}

static void add_feature(sensor_inputs *inputs, const sensors_chip_name *chip,
			const sensors_feature *feature)
{
	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		const sensors_subfeature *input =
			lm.sensors_get_subfeature(chip, feature, kinds[i].type);
		if (!input)
			continue;
		char chip_name[256] = "";
		lm.sensors_snprintf_chip_name(chip_name, sizeof(chip_name), chip);
		AUTO_FREE char *label = lm.sensors_get_label(chip, feature);
		char *name = xasprintf("%s/%s (%s)", chip_name, feature->name,
				       label ? label : feature->name);
		array_append(inputs, (struct sensor_input){ .chip = chip,
							    .number = input->number,
							    .name = name,
							    .unit = kinds[i].unit });
		return;
	}
}

/** @return NULL if one can be read; else what is missing and the remedy, which the caller frees. */
static char *sensor_inputs_find(sensor_inputs *inputs)
{
	if (!lazy_library_load(&lm_library))
		return xasprintf("%s; install it with: apt-get install libsensors5",
				 lm_library.failure);
	int error = lm.sensors_init(NULL);
	if (error)
		return xasprintf("libsensors says '%s'; check /sys, /etc/sensors3.conf and "
				 "/etc/sensors.d with: sensors",
				 lm.sensors_strerror(error));
	is_initialised = true;
	const sensors_chip_name *chip;
	for (int chips = 0; (chip = lm.sensors_get_detected_chips(NULL, &chips));) {
		const sensors_feature *feature;
		for (int features = 0; (feature = lm.sensors_get_features(chip, &features));)
			add_feature(inputs, chip, feature);
	}
	array_for_each (input, inputs)
		if (!sensor_input_read(input, &(double){ 0 }))
			return NULL;
	return xstrdup(inputs->count
			       ? "no sensor is readable; an administrator can change that with: "
				 "chmod a+r /sys/class/hwmon/*/*_input"
			       : "/sys/class/hwmon has no sensor; an administrator can find their "
				 "drivers with: sensors-detect");
}

/** Also after the search has failed. */
static void close_sensors(void *state)
{
	struct sensors *sensors = state;
	array_for_each (input, &sensors->inputs)
		free(input->name);
	array_free(&sensors->inputs);
	if (is_initialised)
		lm.sensors_cleanup();
	is_initialised = false;
}

#else

#define ABSENT "this lo2s was built without libsensors; install libsensors-dev, then build it again"

static char *sensor_inputs_find(sensor_inputs *inputs)
{
	(void)inputs;
	return xstrdup(ABSENT);
}

static const char *sensor_input_read(const struct sensor_input *input, double *ret)
{
	(void)input;
	*ret = 0;
	return ABSENT;
}

static void close_sensors(void *state)
{
	(void)state;
}

#endif

static void define_input(const struct polling *polling, struct sensor_input *input)
{
	const char *failure = sensor_input_read(input, &(double){ 0 });
	if (failure) {
		sink_note(polling->sink, "the sensor %s gives no value (%s), and is left out",
			  input->name, failure);
		return;
	}
	struct metric_member member = { .name = input->name,
					.unit = input->unit,
					.mode = METRIC_ABSOLUTE_POINT,
					.type = METRIC_DOUBLE };
	input->metric = polling_define(polling, sink_metric(polling->sink, &member, 1),
				       METRIC_OF_MACHINE, 0);
}

static bool open_sensors(void *state, const struct collector_context *context)
{
	struct sensors *sensors = state;
	AUTO_FREE char *reason = sensor_inputs_find(&sensors->inputs);
	if (reason)
		return log_fail("cannot record sensors (-S): %s", reason);
	sensors->polling = polling_start(context, "sensors",
					 interval_or_default(sensors_settings.interval_ns));
	array_for_each (input, &sensors->inputs)
		define_input(&sensors->polling, input);
	return true;
}

/** One that fails is tried again, as a sensor's bus is often busy for a moment. */
static void record_input(const struct polling *polling, const struct sensor_input *input)
{
	union metric_value value;
	const char *failure = sensor_input_read(input, &value.real);
	if (failure)
		sink_loss(polling->sink, 1,
			  "readings of the sensor %s failed (%s); see dmesg, or raise "
			  "--sensors-read-interval",
			  input->name, failure);
	else
		polling_write(polling, input->metric, value);
}

static uint64_t read_sensors(void *state, uint64_t now, bool is_last)
{
	struct sensors *sensors = state;
	if (polling_begin_round(&sensors->polling, now, is_last)) {
		array_for_each (input, &sensors->inputs)
			if (input->metric)
				record_input(&sensors->polling, input);
	}
	return sensors->polling.due;
}

static void check_sensors(check_printer *print)
{
	struct sensors sensors = { 0 };
	AUTO_FREE char *reason = sensor_inputs_find(&sensors.inputs);
	close_sensors(&sensors);
	print("sensors, -S", reason);
}

static bool is_wanted(void)
{
	return sensors_settings.enabled;
}

const struct collector sensors_collector = {
	.name = "sensors",
	.state_size = sizeof(struct sensors),
	.is_wanted = is_wanted,
	.scope = RECORDS_NODE,
	.open = open_sensors,
	.read = read_sensors,
	.close = close_sensors,
	.check = check_sensors,
};
