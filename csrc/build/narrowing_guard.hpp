// A definition that narrowing has wrongly cut shows only when the library is linked or loaded,
// long after the launcher has accepted the object.
#pragma once

#include <functional>

#include "build/runner.hpp"

namespace torchmend {

// Executes the plan again with the full headers if it ends in an undefined symbol. If that helps,
// later builds with the same `plan_facts` start so.
Attempt with_full_headers_in_reserve(Machine& machine, Plan plan, const Records& plan_facts,
                                     const std::function<Attempt(const Plan&)>& execute);

}  // namespace torchmend
