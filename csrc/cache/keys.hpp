// Computes cache keys from the facts that are known before anything is compiled: the commands, the
// sources, and the identities of torch, Python and the compilers. The manifest covers the rest,
// such as headers.
//
// Every warm load computes a key, so the facts come from files and variables. A process is started
// only in rare cases, such as to list the GPUs for `-arch=native`.
#pragma once

#include "model/plan.hpp"
#include "model/request.hpp"
#include "toolchain/machine.hpp"
#include "util/rows.hpp"

namespace torchmend {

// One fact that goes into a key. Its label lets `cache why` name what has changed.
struct FactRow {
  static constexpr const char* kTag = "fact";
  std::string label;
  std::string value;
  auto fields() { return std::tie(label, value); }
};

inline Row fact(std::string label, std::string value) {
  return to_row(FactRow{std::move(label), std::move(value)});
}

// How facts describe installed files. Their content is the same in every install, but slow to read.
enum class By { dates, content };

Rows step_facts(Machine& machine, const Plan& plan, const Step& step, By by = By::dates);
Rows plan_facts(Machine& machine, const Request& request, const Plan& plan);
Rows source_facts(Machine& machine, const Plan& plan, const std::vector<Step>& steps);

std::string key_of(Machine& machine, const Rows& facts);

}  // namespace torchmend
