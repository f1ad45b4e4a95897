#include "speed/payback.hpp"

namespace torchmend {
namespace {

constexpr std::int64_t kLargestHeader = kGigabyte;
constexpr std::int64_t kMostDoublings = 6;
// A use saves over half a compile. Making the header delays a build by about that much on an idle
// processor, and by three times as much without one.
constexpr std::int64_t kBuildsIfIdle = 1;
constexpr std::int64_t kBuildsIfBusy = 3;

}  // namespace

Demand::Demand(Store& store, std::string family, const Outlook& outlook)
    : store_(store), family_(std::move(family)), outlook_(outlook) {
  read();
}

void Demand::read() {
  const auto rows = store_.recall("speed", family_).value_or(Records{});
  attempts_ = number_field(record_tagged(rows, "attempts"), 1);
  builds_ = record_tagged(rows, "builds");
  if (!builds_.empty()) builds_.erase(builds_.begin());
}

void Demand::save() {
  Record builds{"builds"};
  append(builds, builds_);
  store_.remember("speed", family_, {{"attempts", std::to_string(attempts_)}, builds});
}

When Demand::when_to_make() const {
  const auto volume = store_.system.volume(store_.folder("")).value_or(Volume{});
  if (!outlook_.has_memory || store_.settings.cache_size < 2 * kLargestHeader ||
      volume.free_bytes < 3 * kLargestHeader) {
    return When::never;
  }
  if (outlook_.has_crowd && attempts_ == 0) return When::before;
  // Each header that failed, went stale or was evicted doubles the evidence that is asked for.
  const auto needed = (outlook_.has_idle_processor ? kBuildsIfIdle : kBuildsIfBusy)
                      << std::min(attempts_, kMostDoublings);
  const auto earlier =
      static_cast<std::int64_t>(builds_.size()) - (has(builds_, outlook_.build) ? 1 : 0);
  if (earlier < needed) return When::never;
  return outlook_.has_idle_processor ? When::beside : When::before;
}

void Demand::note_build() {
  read();
  if (static_cast<std::int64_t>(builds_.size()) > (kBuildsIfBusy << kMostDoublings)) return;
  add_once(builds_, outlook_.build);
  save();
}

void Demand::note_making() {
  ++attempts_;
  builds_.clear();
  save();
}

}  // namespace torchmend
