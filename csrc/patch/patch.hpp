// Stores what `torchmend patch` prints: the edits that make a build's repairs permanent. They come
// from comparing the commands that torch wrote with the ones that ran. A patch holds the text of
// each file that it edits, so it stays usable after pip has deleted the folder in which it built.
// docs/cache.md describes the rows, and python/torchmend/_cli/stored_patches.py reads them.
#pragma once

#include "model/report.hpp"
#include "model/request.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

// Stores a patch if a repair was applied, or if a step of a setup.py has failed. A step that has
// come to need no repair loses its patch.
void record_patch(Machine& machine, const Request& request, const Plan& captured,
                  const Plan& repaired, const Report& report);
// Stores what a package's setup script has needed before any compiler ran, such as a switch or a
// supplied module. No diff stands for those. With no `needs`, it drops those of an earlier build.
void record_script_needs(Machine& machine, const std::string& script, const std::string& package,
                         const Strings& needs);

// Replaces the patch that has the same extension name and the same `origin`.
void save_patch(Store& store, const std::string& name, const Strings& origin, const Rows& patch);
// Empties that patch, if there is one.
void forget_patch(Store& store, const std::string& name, const Strings& origin);
// Keeps an extension's patches from eviction, since its cached library still advises them.
void mark_patches_used(Store& store, const std::string& name);
// Every patch that can be read and trusted, in no particular order.
std::vector<Rows> stored_patches(Store& store);

}  // namespace torchmend
