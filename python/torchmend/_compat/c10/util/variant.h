// torch has moved what this header held.
#include <torchmend/c10.h>
