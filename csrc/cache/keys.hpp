// What a result depends on that is known before anything is compiled. No process is started.
#pragma once

#include "model/plan.hpp"
#include "model/request.hpp"
#include "toolchain/machine.hpp"
#include "util/records.hpp"

namespace torchmend {

// Rows of {"fact", label, value}; the labels let `cache why` name what differed.
Records step_facts(Machine& machine, const Plan& plan, const Step& step);
Records plan_facts(Machine& machine, const Request& request, const Plan& plan);
Records source_facts(Machine& machine, const Plan& plan, const std::vector<Step>& steps);

std::string key_of(Machine& machine, const Records& facts);

}  // namespace torchmend
