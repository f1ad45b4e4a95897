#include "build/narrowing_guard.hpp"

#include "cache/keys.hpp"

namespace torchmend {
namespace {

bool lacks_symbol(const Attempt& attempt) {
  return attempt.failures.size() == 1 && !attempt.failures.front().is_final &&
         contains_any(attempt.failures.front().text,
                      {"undefined symbol", "undefined reference", "undefined hidden symbol"});
}

}  // namespace

Attempt with_full_headers_in_reserve(Machine& machine, Plan plan, const Records& plan_facts,
                                     const std::function<Attempt(const Plan&)>& execute) {
  if (machine.settings.speed != SpeedLevel::max) return execute(plan);
  const auto key = key_of(machine, plan_facts);
  plan.needs_full_headers = machine.store.recall("speed", key).has_value();
  auto first = execute(plan);
  if (plan.needs_full_headers || !lacks_symbol(first)) return first;
  plan.needs_full_headers = true;
  auto second = execute(plan);
  if (!lacks_symbol(second)) machine.store.remember("speed", key, {{"route", "full"}});
  return second;
}

}  // namespace torchmend
