/* Known work for a real GPU. Prints what CUDA's events measure, and the cost of a launch. */
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

#define CHECK(call)                                                                                \
	do {                                                                                       \
		if (cudaError_t error = (call)) {                                                  \
			fprintf(stderr, "%s: %s\n", #call, cudaGetErrorString(error));             \
			exit(1);                                                                   \
		}                                                                                  \
	} while (0)

__global__ void spin(long long cycles)
{
	for (long long start = clock64(); clock64() - start < cycles;)
		;
}

__global__ void nothing()
{
}

static void transfer()
{
	const size_t size = 1 << 20;
	std::vector<char> host(size);
	char *first, *second;
	CHECK(cudaMalloc(&first, size));
	CHECK(cudaMalloc(&second, size));
	CHECK(cudaMemset(first, 1, size));
	CHECK(cudaMemcpy(first, host.data(), size / 2, cudaMemcpyHostToDevice));
	CHECK(cudaMemcpy(second, first, size / 4, cudaMemcpyDeviceToDevice));
	CHECK(cudaMemcpy(host.data(), second, size / 8, cudaMemcpyDeviceToHost));
	CHECK(cudaFree(first));
	CHECK(cudaFree(second));
}

static void time_kernel(long long cycles)
{
	cudaEvent_t before, after;
	CHECK(cudaEventCreate(&before));
	CHECK(cudaEventCreate(&after));
	CHECK(cudaEventRecord(before));
	spin<<<1, 1>>>(cycles); // mark: launch
	CHECK(cudaEventRecord(after));
	CHECK(cudaEventSynchronize(after));
	float milliseconds;
	CHECK(cudaEventElapsedTime(&milliseconds, before, after));
	printf("%f\n", milliseconds / 1e3);
}

static void time_launches(int count)
{
	auto start = std::chrono::steady_clock::now();
	for (int i = 0; i < count; i++)
		nothing<<<1, 1>>>();
	CHECK(cudaDeviceSynchronize());
	std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
	printf("%g\n", spent.count() / count);
}

int main()
{
	int devices;
	if (cudaError_t error = cudaGetDeviceCount(&devices)) {
		puts(cudaGetErrorString(error));
		return 77;
	}
	transfer();
	/* A kernel is loaded at its first launch. */
	spin<<<1, 1>>>(0);
	nothing<<<1, 1>>>();
	CHECK(cudaDeviceSynchronize());
	for (long long cycles : { 100000000, 200000000, 300000000 })
		time_kernel(cycles);
	time_launches(10000);
}
