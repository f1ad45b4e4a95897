// torch 1.11 removed this header. These stand in for it.
#pragma once

#include <TH/TH.h>
