// torch has moved what this header held.
#include <c10/macros/Macros.h>
