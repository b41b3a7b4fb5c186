/* -S: temperatures, voltages, fans and the like. */
#include "base/log.h"
#include "collectors/polling.h"
#include "collectors/sensors/inputs.h"
#include "collectors/sensors/options.h"

struct sensors {
	sensor_inputs inputs;
	struct polling polling;
};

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

static void close_sensors(void *state)
{
	struct sensors *sensors = state;
	sensor_inputs_release(&sensors->inputs);
}

static bool open_sensors(void *state, const struct collector_context *context)
{
	struct sensors *sensors = state;
	AUTO_FREE char *reason = sensor_inputs_find(&sensors->inputs);
	if (reason) {
		log_error("cannot record sensors (-S): %s", reason);
		return false;
	}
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
	sensor_inputs inputs = { 0 };
	AUTO_FREE char *reason = sensor_inputs_find(&inputs);
	sensor_inputs_release(&inputs);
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
