#include "collectors/sensors/inputs.h"

#if HAVE_LIBSENSORS
#include <sensors/error.h>
#include <sensors/sensors.h>

#include "base/lazy_library.h"

LAZY_LIBRARY(lm, SENSORS_API_VERSION >= 0x500 ? "libsensors.so.5" : "libsensors.so.4", sensors_init,
	     sensors_cleanup, sensors_strerror, sensors_get_detected_chips,
	     sensors_snprintf_chip_name, sensors_get_features, sensors_get_subfeature,
	     sensors_get_label, sensors_get_value);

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

char *sensor_inputs_find(sensor_inputs *inputs)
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

const char *sensor_input_read(const struct sensor_input *input, double *ret)
{
	int error = lm.sensors_get_value(input->chip, input->number, ret);
	return error ? lm.sensors_strerror(error) : NULL;
}

void sensor_inputs_release(sensor_inputs *inputs)
{
	array_for_each (input, inputs)
		free(input->name);
	array_free(inputs);
	if (is_initialised)
		lm.sensors_cleanup();
	is_initialised = false;
}

#else

#define ABSENT "this lo2s was built without libsensors; install libsensors-dev, then build it again"

char *sensor_inputs_find(sensor_inputs *inputs)
{
	(void)inputs;
	return xstrdup(ABSENT);
}

const char *sensor_input_read(const struct sensor_input *input, double *ret)
{
	(void)input;
	*ret = 0;
	return ABSENT;
}

void sensor_inputs_release(sensor_inputs *inputs)
{
	array_free(inputs);
}

#endif
