/* Stands in for NVIDIA's driver: it shows one GPU, and says that all memory is the host's. */

int cuInit(unsigned flags) { return flags != 0; }

int cuDeviceGetCount(int* count) {
  *count = 1;
  return 0;
}

int cuPointerGetAttributes(void) { return 1; }
int cuCtxGetCurrent(void) { return 1; }
int cuCtxSetCurrent(void) { return 1; }
int cuStreamSynchronize(void) { return 1; }
