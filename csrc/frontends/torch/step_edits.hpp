// Applies the fixes that add, remove or rename a plan's steps. Every step's output is still read by
// the link afterwards, and by nothing that is gone.
#pragma once

#include "repair/choice.hpp"

namespace torchmend {

Change edit(const Case& problem, Plan plan, const RenameObjects& fix);
Change edit(const Case& problem, Plan plan, const SkipSources& fix);
Change edit(const Case& problem, Plan plan, const AddDeviceLink& fix);

}  // namespace torchmend
