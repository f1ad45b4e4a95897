// Builds a load() that the program is expected to make, into the cache alone. Nothing is said,
// loaded or written to the extension's build folder. A failure is dropped: the guess may have run
// too early, so the real call finds out for itself, with the objects that did compile.
#pragma once

#include "engine/job_pool.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

// Throws whenever it gives up.
void load_ahead(Request request, Machine& machine, Ticket& ticket);

}  // namespace torchmend
