// Uses the standard library's templates. harness/random_mistakes.py explains the marks.
// clang-format off
#include <algorithm>
#include <memory>
#include <numeric>
#include <vector>

struct Opaque {};
Opaque opaque;
constexpr int kLanes = 4;

#include <map>
#include <optional>
#include <sstream>
#include <string>
#include <tuple>

namespace stats {

template <typename Item>
Item largest(const std::vector<Item>& items, Item floor) {
  return std::max(floor, *std::max_element(items.begin(), items.end()));
}

float total(std::vector</*T*/float> weights) {
  std::sort(weights.begin(), weights.end());
  std::fill(weights.begin(), weights.begin() + kLanes, /*V*/0);
  return std::accumulate(weights.begin(), weights.end(), /*V*/1.F) + largest(weights, 0.F);
}

std::string describe(int step) {
  std::map</*T*/int, /*T*/std::string> names;
  names.emplace(/*V*/step, "first");
  const auto owned = std::make_unique</*T*/int>(/*V*/step);
  const std::optional</*T*/long> maybe(/*V*/step);
  std::ostringstream text;
  text << /*V*/step << names[step] << *owned << maybe.value_or(/*V*/2);
  text << std::get</*T*/int>(std::make_tuple(/*V*/step, 2.0));
  return text.str();
}

}  // namespace stats
