// torch 1.11 removed this header. These stand in for it.
#include <THC/THC.h>
