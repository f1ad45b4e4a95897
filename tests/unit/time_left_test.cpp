// The estimate of the time left, against simulated builds whose real end is known.
#include "engine/time_left.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace torchmend {
namespace {

using State = FileTime::State;

// A build in which each file starts as soon as a job is free.
class Timeline {
 public:
  Timeline(const std::vector<Nanoseconds>& durations, std::size_t jobs) {
    std::vector<Nanoseconds> free_at(jobs);
    for (const auto duration : durations) {
      auto& job = *std::min_element(free_at.begin(), free_at.end());
      spans_.emplace_back(job, job + duration);
      job += duration;
      end = std::max(end, job);
    }
  }

  std::optional<Nanoseconds> estimate_at(Nanoseconds now) const {
    std::vector<FileTime> files;
    for (const auto& [from, to] : spans_) {
      const auto state = now >= to ? State::done : now >= from ? State::running : State::waiting;
      files.push_back({state, std::clamp(now, from, to) - from});
    }
    return time_left(files, now);
  }

  Nanoseconds end = 0;

 private:
  std::vector<std::pair<Nanoseconds, Nanoseconds>> spans_;
};

TEST(TimeLeft, IsNearTheTruthThroughRandomBuildsThatBeginWithCacheHits) {
  for (unsigned seed = 0; seed < 50; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto draw = [&](int least, int most) {
      return std::uniform_int_distribution(least, most)(random);
    };
    const auto jobs = static_cast<std::size_t>(draw(1, 16));
    std::vector<Nanoseconds> durations(draw(0, 40), 100 * kMillisecond);
    for (auto left = jobs * 4 + 20; left > 0; --left) durations.push_back(draw(60, 180) * kSecond);
    const Timeline build(durations, jobs);
    for (int tenth = 3; tenth <= 7; ++tenth) {
      const auto now = build.end * tenth / 10;
      const auto estimate = build.estimate_at(now).value_or(0);
      EXPECT_GT(estimate, (build.end - now) * 6 / 10);
      EXPECT_LT(estimate, (build.end - now) * 15 / 10);
    }
  }
}

TEST(TimeLeft, IsUnknownWhileOnlyCacheHitsAreDone) {
  const Timeline build({100 * kMillisecond, 60 * kSecond, 60 * kSecond}, 1);
  EXPECT_FALSE(build.estimate_at(10 * kSecond));
  EXPECT_EQ(build.estimate_at(build.end - 20 * kSecond), 20 * kSecond);
}

TEST(TimeLeft, IsUnknownOnceTheLastFileHasOutlastedTheOthers) {
  EXPECT_FALSE(Timeline({20 * kSecond, 90 * kSecond}, 2).estimate_at(30 * kSecond));
}

}  // namespace
}  // namespace torchmend
