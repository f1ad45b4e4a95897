// torch 1.11 removed this header. Its conversions took THC's tensors, which are gone too.
#include <torchmend/thc_device_tensor.h>
