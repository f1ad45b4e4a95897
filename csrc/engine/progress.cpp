#include "engine/progress.hpp"

#include <map>

#include "engine/time_left.hpp"
#include "util/format.hpp"

namespace torchmend {
namespace {

// A line of the log is "PROJECT EVENT FILE TIME LAST_TIME". These are the events.
constexpr char kRestart = 'r';
constexpr char kWaiting = 'w';
constexpr char kBegun = 'b';
constexpr char kEnded = 'e';

constexpr std::size_t kKeyLength = 12;
constexpr Nanoseconds kLongestCacheHit = 2 * kSecond;

struct LoggedFile {
  FileTime time;
  Nanoseconds running_since = 0;
};

struct Logged {
  Nanoseconds started = 0;
  std::vector<FileTime> files;
};

Logged read_log(std::string_view log, std::string_view project, Nanoseconds now) {
  Logged logged;
  std::map<std::string, LoggedFile> files;
  for (const auto& line : split(log, "\n")) {
    const auto fields = split(line, " ");
    if (fields.size() != 5 || fields[0] != project) continue;
    const char event = fields[1].front();
    const auto time = leading_number(fields[3]).value_or(0);
    if (event == kRestart || logged.started == 0) logged.started = time;
    if (event == kRestart) {
      files.clear();
      continue;
    }
    auto& [file, running_since] = files[fields[2]];
    if (event == kWaiting) file.last_time = leading_number(fields[4]).value_or(0);
    if (event == kEnded) file.state = FileTime::State::done;
    if (event == kEnded && running_since > 0)
      file.taken = std::max(file.taken, time - running_since);
    running_since = event == kBegun ? time : 0;
  }
  for (const auto& [key, each] : files) {
    auto& file = logged.files.emplace_back(each.time);
    const auto age = now - each.running_since;
    // A file that was compiled ahead runs once more, to take its object from the cache.
    if (each.running_since == 0 || (file.state == FileTime::State::done && age < kLongestCacheHit))
      continue;
    file.state = FileTime::State::running;
    file.taken = age;
  }
  return logged;
}

std::string duration_text(Nanoseconds duration, bool is_rough) {
  const auto seconds = std::max<std::int64_t>(1, duration / kSecond);
  const auto minutes = (seconds + (is_rough ? 30 : 0)) / 60;
  if (seconds < 100) return formatted("{} s", seconds);
  if (minutes >= 100) return formatted("{} h {} min", minutes / 60, minutes % 60);
  return is_rough ? formatted("{} min", minutes) : formatted("{} min {} s", minutes, seconds % 60);
}

// The second wording fits 80 columns.
std::string wordings(const std::string& name, const std::vector<FileTime>& files,
                     Nanoseconds elapsed, const std::string& setting) {
  const auto done = std::count_if(files.begin(), files.end(), [](const FileTime& file) {
    return file.state == FileTime::State::done;
  });
  const auto count =
      formatted("{} of {} {}", done, files.size(), files.size() == 1 ? "file" : "files");
  const auto advice = setting.empty() ? "" : "; quicker with " + setting;
  const auto so_far = duration_text(elapsed, false);
  const auto estimate = time_left(files, elapsed);
  const auto left = estimate ? duration_text(*estimate, true) + " left" : "";
  return formatted("building {}: {}, {}{}{}\n{}, {}{}", name, count, so_far,
                   estimate ? ", about " + left : "", advice, count, estimate ? left : so_far,
                   advice);
}

}  // namespace

Progress::Progress(Machine& machine, const Request& request, const Console& console,
                   const JobPool& pool)
    : machine_(machine), request_(request), console_(console), log_(pool.prefix + "progress") {
  auto& system = machine.system;
  project_ = system.digest(request.is_jit ? request.name : "").substr(0, kKeyLength);
  try {
    if (console.shows_progress && !pool.prefix.empty()) system.create(log_, "");
  } catch (const FileError&) {  // NOLINT(bugprone-empty-catch): the build then shows no line
  }
  if (pool.prefix.empty() || !system.exists(log_)) log_.clear();
}

Progress::~Progress() {
  for (const auto& file : files_) {
    if (!file.key.empty() && file.began > 0) note(kWaiting, file.key);
  }
}

void Progress::expect(const std::vector<Step>& steps) {
  files_.resize(steps.size());
  if (log_.empty()) return;
  if (request_.is_jit) note(kRestart, "-");
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (!steps[i].compiles()) continue;
    const auto source = steps[i].source();
    files_[i] = {machine_.store.key({request_.name, source}).substr(0, kKeyLength), source};
    const auto last_time = machine_.store.recall_answer(key_of_time(source)).value_or("");
    note(kWaiting, files_[i].key, leading_number(last_time).value_or(0));
  }
}

void Progress::begin(std::size_t step) {
  auto& file = files_[step];
  if (file.key.empty() || file.began > 0) return;
  file.began = machine_.system.steady_clock();
  note(kBegun, file.key);
}

void Progress::end(std::size_t step) {
  auto& file = files_[step];
  if (file.key.empty()) return;
  note(kEnded, file.key);
  file.key.clear();
  const auto taken = machine_.system.steady_clock() - file.began;
  if (file.began > 0 && taken > kLongestCacheHit) {
    machine_.store.remember_answer(key_of_time(file.source), std::to_string(taken));
  }
}

void Progress::assume_running(int jobs, const std::vector<bool>& known) {
  for (std::size_t i = 0; i < files_.size() && jobs > 0; ++i) {
    if (files_[i].key.empty()) continue;
    if (!known[i]) begin(i);
    --jobs;
  }
}

void Progress::show() {
  const auto now = machine_.system.steady_clock();
  if (!console_.shows_progress || log_.empty() || now < next_showing_) return;
  machine_.system.touch(log_);  // or eviction would take it during a long compile
  auto [started, files] = read_log(machine_.system.read(log_).value_or(""), project_, now);
  const auto elapsed = now - started;
  next_showing_ = now + kSecond - elapsed % kSecond;
  files.resize(std::max(files.size(), request_.project_sources.size()));
  if (started == 0 || elapsed < kSecond || files.empty()) return;
  console_.progress(wordings(request_.name, files, elapsed, console_.quicker_setting));
}

void Progress::note(char event, const std::string& key, Nanoseconds last_time) {
  auto& system = machine_.system;
  try {
    system.append(log_, formatted("{} {} {} {} {}\n", project_, event, key, system.steady_clock(),
                                  last_time));
  } catch (const FileError&) {
    return;  // a full disk may spoil the line, but not the build
  }
}

std::string Progress::key_of_time(const std::string& source) const {
  return machine_.store.key({"time of compile", source});
}

}  // namespace torchmend
