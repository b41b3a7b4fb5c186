/*
 * Draws the Mandelbrot set with OpenMP and writes it as a PGM image: imbalance [FILE]
 *
 * The upper rows lie outside the set and finish at once, so under the static schedule the first
 * threads wait at the barrier for the last. schedule(dynamic) would cure that.
 */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum {
	WIDTH = 800,
	HEIGHT = 400,
	PASSES = 4,
	STEPS_PER_PASS = 500,
};

static unsigned char image[HEIGHT][WIDTH];

static int steps_to_escape(double real, double imaginary, int limit)
{
	double x = 0, y = 0;
	int steps = 0;
	for (; steps < limit && x * x + y * y <= 4; steps++) {
		double next_x = x * x - y * y + real;
		y = 2 * x * y + imaginary;
		x = next_x;
	}
	return steps;
}

static void draw_row(int row, int limit)
{
	for (int column = 0; column < WIDTH; column++) {
		int steps = steps_to_escape(3.0 * column / WIDTH - 2.2, 1.5 - 1.5 * row / HEIGHT,
					    limit);
		image[row][column] = steps == limit ? 0 : (unsigned char)(255 - steps % 32 * 7);
	}
}

static int save(const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0666);
	if (fd < 0)
		return -1;
	int status = dprintf(fd, "P5 %d %d 255\n", WIDTH, HEIGHT) < 0 ? -1 : 0;
	for (int row = 0; row < HEIGHT && !status; row++)
		status = write(fd, image[row], WIDTH) == WIDTH ? 0 : -1;
	return close(fd) ? -1 : status;
}

int main(int argc, char **argv)
{
	const char *path = argc > 1 ? argv[1] : "mandelbrot.pgm";
	for (int pass = 1; pass <= PASSES; pass++) {
#pragma omp parallel for schedule(static)
		for (int row = 0; row < HEIGHT; row++)
			draw_row(row, pass * STEPS_PER_PASS);
		if (save(path)) {
			perror(path);
			return 1;
		}
	}
	printf("wrote %s\n", path);
	return 0;
}
