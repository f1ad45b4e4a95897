// torch has moved what this header held.
#include <c10/util/Exception.h>
