// torch 1.11 removed this header. This stands in for it.
#include <torchmend/thc_device_tensor.h>
