#include "engine/time_left.hpp"

#include <algorithm>

namespace torchmend {
namespace {

using State = FileTime::State;

// What a file of this build takes; 0 if none has shown that yet.
Nanoseconds usual_time(const std::vector<FileTime>& files) {
  Nanoseconds longest = 0;
  for (const auto& file : files) longest = std::max(longest, file.taken);
  Nanoseconds sum = 0;
  std::int64_t count = 0;
  for (const auto& file : files) {
    // A far quicker file came from a cache, and says nothing about the others.
    if (file.state != State::done || file.taken <= longest / 20) continue;
    sum += file.taken;
    ++count;
  }
  if (count == 0) return 0;
  // The quick files end first, so those that have run for longer count too.
  const auto mean = sum / count;
  for (const auto& file : files) {
    if (file.state != State::running || file.taken <= mean) continue;
    sum += file.taken;
    ++count;
  }
  return sum / count;
}

}  // namespace

std::optional<Nanoseconds> time_left(const std::vector<FileTime>& files, Nanoseconds elapsed) {
  const auto usual = usual_time(files);
  Nanoseconds work_so_far = 0;
  std::vector<Nanoseconds> jobs;  // when each will be free
  std::vector<Nanoseconds> waiting;
  bool are_all_overdue = true;
  for (const auto& file : files) {
    work_so_far += file.taken;
    if (file.state == State::done) continue;
    const auto expected = file.last_time > 0 ? file.last_time : usual;
    if (expected == 0) return std::nullopt;
    are_all_overdue = are_all_overdue && file.taken >= expected;
    (file.state == State::running ? jobs : waiting)
        .push_back(std::max(expected - file.taken, file.taken / 16));
  }
  if (are_all_overdue) return std::nullopt;
  // Few files run at the end of an extension, but the next one will run as many as before.
  const auto usual_jobs = (work_so_far + elapsed / 2) / std::max(elapsed, kSecond);
  jobs.resize(std::max({jobs.size(), static_cast<std::size_t>(usual_jobs), std::size_t{1}}));
  for (const auto time : waiting) *std::min_element(jobs.begin(), jobs.end()) += time;
  return *std::max_element(jobs.begin(), jobs.end());
}

}  // namespace torchmend
