#include "storage/lease.hpp"

#include <utility>

#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

constexpr auto kHeartbeat = std::chrono::milliseconds(500);
constexpr std::string_view kGuess = "guess";

// Each look costs an NFS server several calls, so a long wait is checked less often.
Nanoseconds pause_after(Nanoseconds waited) {
  return std::clamp<Nanoseconds>(waited / 50, 50 * kMillisecond, 500 * kMillisecond);
}

// Process numbers can be compared only within one boot and one PID namespace.
std::string process_space(System& system) {
  return formatted(
      "{}-{}", trim(system.read("/proc/sys/kernel/random/boot_id").value_or(system.self().host)),
      system.stat("/proc/self/ns/pid").value_or(FileInfo{}).inode);
}

// The lines that a lease's file starts with. They may not all have been written yet. Marks follow
// them: "." is a heartbeat, "!" announces a result, and "?" says that a process waits for a guess.
struct OwnerLines {
  std::string token, host, pid, process_space, role;
  auto fields() { return std::tie(token, host, pid, process_space, role); }
};

OwnerLines owner_in(const std::string& text) {
  return from_row<OwnerLines>(split(text, "\n"), 0);
}

bool is_known_dead(System& system, const OwnerLines& owner) {
  if (owner.process_space != process_space(system) || !system.exists("/proc/self/stat"))
    return false;
  const auto status = system.read(formatted("/proc/{}/stat", owner.pid));
  return !status || contains(*status, ") Z ");
}

void try_append(System& system, const std::string& file, std::string_view mark) {
  try {
    system.append(file, mark);
  } catch (const FileError&) {
    return;  // the waiters then take over and build too, which is safe
  }
}

}  // namespace

Lease::~Lease() {
  if (!heart_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    is_ending_ = true;
  }
  wake_.notify_one();
  heart_.join();
  for (int generation = 0; generation <= generation_; ++generation) {
    store_.system.remove_tree(file(generation));
  }
}

std::string Lease::file(int generation) {
  return formatted("{}.{}", base_, generation);
}

bool Lease::acquire_or_wait(const std::function<void(const LeaseOwner&)>& on_wait) {
  try {
    base_ = path::join(store_.folder("leases"), key_);
    if (try_acquire()) return true;
  } catch (const FileError&) {
    return true;
  }
  wait(on_wait);
  return false;
}

bool Lease::acquire_if_free() {
  auto& system = store_.system;
  base_ = path::join(store_.folder("leases"), key_);
  while (!try_acquire()) {
    const auto info = system.stat(file(generation_));
    if (!info || system.wall_clock() - info->modified < kLeaseSilence) return false;
    ++generation_;
  }
  return true;
}

bool Lease::acquire_for_guess() {
  role_ = kGuess;
  return acquire_if_free();
}

bool Lease::is_awaited() {
  return heart_.joinable() && contains(store_.system.read(file(generation_)).value_or(""), "?");
}

void Lease::announce_result() {
  if (heart_.joinable()) try_append(store_.system, file(generation_), "!");
}

bool Lease::try_acquire() {
  auto& system = store_.system;
  // If the earlier generations' files have been removed, newcomers start from 0, so this process
  // must too.
  if (generation_ > 0 && !system.exists(file(generation_ - 1))) generation_ = 0;
  const auto me = system.self();
  token_ = system.unique_name();
  const auto mine = file(generation_);
  if (!system.create(
          mine,
          join({token_, me.host, std::to_string(me.pid), process_space(system), role_}, "\n"))) {
    return false;
  }
  store_.share(mine);
  heart_ = std::thread([this, mine] {
    std::unique_lock lock(mutex_);
    while (!wake_.wait_for(lock, kHeartbeat, [this] { return is_ending_; })) {
      try_append(store_.system, mine, ".");
    }
  });
  return true;
}

void Lease::wait(const std::function<void(const LeaseOwner&)>& on_wait) {
  auto& system = store_.system;
  const auto watched = file(generation_);
  std::string last_seen;
  std::string token;
  const auto start = system.steady_clock();
  for (auto heard = start; system.steady_clock() - heard < kLeaseSilence;
       system.sleep(pause_after(system.steady_clock() - start))) {
    system.revalidate(path::parent(watched));
    const auto text = system.read(watched);
    if (!text && !system.exists(watched)) return;
    if (text.value_or("") == last_seen) {
      if (is_known_dead(system, owner_in(last_seen))) break;
      continue;
    }
    last_seen = text.value_or("");
    heard = system.steady_clock();
    const auto owner = owner_in(last_seen);
    if (const auto announced = last_seen.substr(0, last_seen.rfind('!') + 1);
        !announced.empty() && announced != std::exchange(last_announcement_, announced)) {
      return;
    }
    const bool is_guess = starts_with(owner.role, kGuess);
    if (is_guess && !contains(owner.role, "?")) try_append(system, watched, "?");
    if (is_guess && owner.token == token) on_wait({token, "", true});
    if (owner.process_space.empty() || owner.token == token) continue;
    if (!token.empty()) return;  // the first owner is done, and another took over at once
    if (is_known_dead(system, owner) || system.exists(file(generation_ + 1))) break;
    token = owner.token;
    on_wait({token, formatted("process {} on {}", owner.pid, owner.host), is_guess});
  }
  ++generation_;
}

}  // namespace torchmend
