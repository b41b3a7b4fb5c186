// For a real GPU: ten launches between two copies. Prints their time by HIP's events, in ms.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>

#define REQUIRE(call) ((call) == hipSuccess ? (void)0 : abort())

constexpr size_t count = 1 << 24;

__global__ void saxpy(float *values)
{
	float &value = values[blockIdx.x * blockDim.x + threadIdx.x];
	for (int i = 0; i < 1000; i++)
		value = value * 0.5f + 1;
}

int main()
{
	float *host, *device, elapsed;
	hipEvent_t start, end;
	REQUIRE(hipHostMalloc(&host, count * sizeof(float)));
	REQUIRE(hipMalloc(&device, count * sizeof(float)));
	REQUIRE(hipEventCreate(&start));
	REQUIRE(hipEventCreate(&end));
	REQUIRE(hipMemcpy(device, host, count * sizeof(float), hipMemcpyHostToDevice));
	REQUIRE(hipEventRecord(start));
	for (int i = 0; i < 10; i++)
		saxpy<<<count / 256, 256>>>(device);
	REQUIRE(hipEventRecord(end));
	REQUIRE(hipEventSynchronize(end));
	REQUIRE(hipEventElapsedTime(&elapsed, start, end));
	REQUIRE(hipMemcpy(host, device, count * sizeof(float), hipMemcpyDeviceToHost));
	printf("%f\n", elapsed);
}
