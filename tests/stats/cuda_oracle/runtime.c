/* A stand-in for the CUDA runtime: enough for the real CUDA provider to partition a graph, not to run it. */
#include <stdlib.h>
#include <string.h>

int cudaGetDeviceCount(int *count) { *count = 1; return 0; }
int cudaGetDevice(int *device) { *device = 0; return 0; }
int cudaRuntimeGetVersion(int *version) { *version = 13000; return 0; }
int cudaDriverGetVersion(int *version) { *version = 13000; return 0; }
int cudaMemGetInfo(size_t *unused, size_t *total) { *unused = *total = (size_t)80 << 30; return 0; }
int cudaMalloc(void **memory, size_t size) { return posix_memalign(memory, 256, size) ? 2 : 0; }
int cudaMallocHost(void **memory, size_t size) { return cudaMalloc(memory, size); }
int cudaFree(void *memory) { free(memory); return 0; }
int cudaFreeHost(void *memory) { return cudaFree(memory); }
int cudaMemcpy(void *to, const void *from, size_t size) { memmove(to, from, size); return 0; }
int cudaMemcpyAsync(void *to, const void *from, size_t size) { return cudaMemcpy(to, from, size); }
const char *cudaGetErrorString(void) { return "stand-in"; }
const char *cudaGetErrorName(void) { return "stand-in"; }

/* An H100's warp size, threads a block, compute capability and multiprocessors, at their offsets in cudaDeviceProp. */
static int describe(char *properties, int major, int multiprocessors) {
  memset(properties, 0, 720);
  *(int *)(properties + 308) = 32;
  *(int *)(properties + 320) = 1024;
  *(int *)(properties + major) = 9;
  *(int *)(properties + multiprocessors) = 132;
  return 0;
}
int cudaGetDeviceProperties(char *properties) { return describe(properties, 360, 384); }    /* CUDA 13 */
int cudaGetDeviceProperties_v2(char *properties) { return describe(properties, 360, 388); } /* CUDA 12 */
