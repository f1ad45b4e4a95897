// torch 1.11 removed this header. These stand in for it.
#include <ATen/ATen.h>
#include <torchmend/th.h>
