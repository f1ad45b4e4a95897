#include "speed/pch_policy.hpp"

namespace torchmend {
namespace {

constexpr std::int64_t kLargestHeader = kGigabyte;
constexpr std::int64_t kMostDoublings = 6;

struct AttemptsRow {
  static constexpr const char* kTag = "attempts";
  std::int64_t count = 0;
  auto fields() { return std::tie(count); }
};

struct BuildsRow {
  static constexpr const char* kTag = "builds";
  Strings names;
  auto fields() { return std::tie(names); }
};

}  // namespace

PchPolicy::PchPolicy(Store& store, std::string family, const BuildCapacity& capacity)
    : store_(store), family_(std::move(family)), capacity_(capacity) {
  read();
}

void PchPolicy::read() {
  const auto rows = store_.recall("speed", family_).value_or(Rows{});
  attempts_ = find_row<AttemptsRow>(rows).value_or(AttemptsRow{}).count;
  builds_ = find_row<BuildsRow>(rows).value_or(BuildsRow{}).names;
}

void PchPolicy::save() {
  store_.remember("speed", family_, {to_row(AttemptsRow{attempts_}), to_row(BuildsRow{builds_})});
}

When PchPolicy::when_to_make() const {
  const auto volume = store_.system.volume(store_.folder("")).value_or(Volume{});
  if (!capacity_.has_memory || store_.settings.cache_size < 2 * kLargestHeader ||
      volume.free_bytes < 3 * kLargestHeader) {
    return When::never;
  }
  if (capacity_.has_many_files && attempts_ == 0) return When::before;
  // Each header that failed, went stale or was evicted doubles the number of builds to wait for.
  const auto needed = std::int64_t{1} << std::min(attempts_, kMostDoublings);
  const auto earlier =
      static_cast<std::int64_t>(builds_.size()) - (has(builds_, capacity_.build) ? 1 : 0);
  if (earlier < needed) return When::never;
  return capacity_.has_idle_processor ? When::beside : When::after;
}

void PchPolicy::note_build() {
  read();
  if (static_cast<std::int64_t>(builds_.size()) > (1 << kMostDoublings)) return;
  add_once(builds_, capacity_.build);
  save();
}

void PchPolicy::note_making() {
  ++attempts_;
  builds_.clear();
  save();
}

}  // namespace torchmend
