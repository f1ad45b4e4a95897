#include "frontends/load/narrowing_fallback.hpp"

#include "cache/keys.hpp"

namespace torchmend {
namespace {

struct FullHeadersRow {
  static constexpr const char* kTag = "route";
  std::string route = "full";
  auto fields() { return std::tie(route); }
};

bool lacks_symbol(const Attempt& attempt) {
  return attempt.failures.size() == 1 && !attempt.failures.front().is_final &&
         contains_any(attempt.failures.front().text,
                      {"undefined symbol", "undefined reference", "undefined hidden symbol"});
}

}  // namespace

NarrowingFallback::NarrowingFallback(Machine& machine, const Rows& plan_facts)
    : machine_(machine),
      key_(key_of(machine, plan_facts)),
      is_known_(machine.settings.speed == SpeedLevel::max && machine.store.recall("speed", key_)) {}

void NarrowingFallback::review(Attempt& attempt) {
  if (machine_.settings.speed != SpeedLevel::max || is_known_ || attempt.must_repeat) return;
  is_known_ = is_trying_ && !lacks_symbol(attempt);
  if (is_known_) machine_.store.remember("speed", key_, {to_row(FullHeadersRow{})});
  is_trying_ = !is_trying_ && lacks_symbol(attempt);
  if (is_trying_) attempt = {"", {}, {}, true};
}

}  // namespace torchmend
