// Loops whose speed depends on the compiler's flags, and some that no flag helps. See advice.h.
#include "advice.h"

enum {
	LENGTH = 1000
};

static double x[LENGTH], y[LENGTH];
static int order[LENGTH];
/* A compiler must know neither. */
static volatile int length = LENGTH;
static volatile double result;

INLINED void keep(double value)
{
	result = value;
}

#define REPEAT(times) for (int pass = 0, n = length; pass < (times); pass++, keep(y[pass % n]))

OWN_FRAME static void polynomial(void)
{
	REPEAT(300000)
	for (int i = 0; i < n; i++)
		y[i] = ((x[i] * 0.3 + 1.5) * x[i] + 2.5) * x[i] + 3.5; // mark: polynomial
}

OWN_FRAME static void dot(void)
{
	REPEAT(400000)
	{
		double sum = 0;
		for (int i = 0; i < n; i++)
			sum += x[i] * y[i]; // mark: dot
		result = sum;
	}
}

OWN_FRAME static void divide(void)
{
	REPEAT(300000)
	{
		double divisor = pass + 3;
		for (int i = 0; i < n; i++)
			y[i] = x[i] / divisor; // mark: divide
	}
}

OWN_FRAME static void checksum(void)
{
	REPEAT(200000)
	{
		unsigned sum = 0;
		for (int i = 0; i < n; i++)
			sum += (unsigned)order[i] * 3 ^ (unsigned)i; // mark: checksum
		result = sum;
	}
}

OWN_FRAME static void recurrence(void)
{
	REPEAT(100000)
	for (int i = 1; i < n; i++)
		y[i] = y[i - 1] * 0.5 + x[i] * 0.25;
}

OWN_FRAME static void gather(void)
{
	REPEAT(200000)
	for (int i = 0; i < n; i++)
		y[order[i]] = (x[order[i]] * 0.3 + 1.5) * 2.5 * x[i] + 3.5;
}

OWN_FRAME static void in_memory(void)
{
	volatile double value = 0;
	for (int i = 0; i < 60000 * length; i++)
		value = value * 0.5 + 1;
}

int main(int argc, char **argv)
{
	static const struct advice_case cases[] = {
		{ "polynomial", polynomial }, { "dot", dot },
		{ "divide", divide },	      { "checksum", checksum },
		{ "recurrence", recurrence }, { "gather", gather },
		{ "in_memory", in_memory },   { 0 },
	};
	for (int i = 0; i < LENGTH; i++) {
		x[i] = y[i] = 1 + i / 1e3;
		order[i] = i * 7 % LENGTH;
	}
	run_case(cases, argc, argv);
}
