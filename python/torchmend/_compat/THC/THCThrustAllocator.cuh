// torch 1.11 removed this header. These stand in for it.
#include <ATen/cuda/ThrustAllocator.h>
#include <THC/THC.h>
