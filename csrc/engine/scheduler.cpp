#include "engine/scheduler.hpp"

#include <utility>

#include "speed/background.hpp"
#include "toolchain/resources.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

constexpr Nanoseconds kPoll = 100 * kMillisecond;
constexpr std::int64_t kMostMemory = std::int64_t{1} << 50;  // sums with it cannot overflow

// What stays free of the `memory` for compiles. It must last until a compile has been stopped, and
// the more memory there is, the more compiles grow meanwhile.
std::int64_t reserve_of(std::int64_t memory) {
  return std::max(256 * kMegabyte, memory / 16);
}

}  // namespace

Scheduler::Scheduler(Machine& machine, Ticket& ticket, const std::vector<Step>& steps,
                     Limits limits, const std::string& folder)
    : system_(machine.system),
      ticket_(ticket),
      limits_(limits),
      prefix_(path::join(folder, "gate-" + system_.digest(system_.unique_name()))),
      // The user's MAX_JOBS gives way only to what has been measured.
      first_estimate_(max_jobs(machine) ? 0 : kMemoryPerCompiler),
      processes_(system_) {
  const auto resources = available_resources(system_);
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (!steps[i].compiles()) continue;
    const bool runs_nvcc = steps[i].runs_nvcc();
    const int processes =
        std::max(processes_of(steps[i], resources), runs_nvcc ? limits.threads : 1);
    compiles_.push_back({i, runs_nvcc, processes});
  }
  // nvcc takes longest, so it starts first.
  std::stable_partition(compiles_.begin(), compiles_.end(), std::mem_fn(&Compile::runs_nvcc));
  decide();
}

void Scheduler::add_gates(const Strings& gate, std::vector<Step>& steps, Environment& environment) {
  environment[kGateVariable] = owner_name(system_) + " " + prefix_;
  const auto words = literals(gate);
  for (auto& compile : compiles_) {
    auto& command = steps[compile.step].command;
    // What only the shell can run, such as an assignment before the program, gets no gate.
    if (contains(before(command.front().text, "/"), "=")) continue;
    compile.gate.command = digest_of_command(system_, texts_of(command));
    command.insert(command.begin(), words.begin(), words.end());
  }
}

void Scheduler::poll() {
  if (system_.steady_clock() < next_poll_ || (compiles_.empty() && !ticket_.is_guess())) return;
  next_poll_ = system_.steady_clock() + kPoll;
  read_gates();
  measure();
  decide();
}

bool Scheduler::is_stuck() const {
  return is_closed_ && !compiles_.empty() && compiles_.front().state == State::held;
}

std::vector<std::size_t> Scheduler::running_steps() const {
  std::vector<std::size_t> steps;
  for (const auto& compile : compiles_) {
    if (compile.state == State::running) steps.push_back(compile.step);
  }
  return steps;
}

void Scheduler::read_gates() {
  for (const auto& file : system_.children(path::parent(prefix_), path::name(prefix_) + "_")) {
    const auto gate = Gate::of_file(prefix_, file);
    const auto compile = std::find_if(compiles_.begin(), compiles_.end(), [&](const Compile& each) {
      return each.gate.command == gate.command && each.state == State::not_started;
    });
    const auto is_known = [&](const Compile& each) { return each.gate.process == gate.process; };
    if (compile != compiles_.end()) {
      compile->gate = gate;
      compile->state = gate.is_held ? State::held : State::running;
    } else if (std::none_of(compiles_.begin(), compiles_.end(), is_known)) {
      system_.remove_tree(file);  // the shell has changed its words; it runs unscheduled
    }
  }
}

void Scheduler::measure() {
  const auto is_running = [](const Compile& each) { return each.state == State::running; };
  if (std::any_of(compiles_.begin(), compiles_.end(), is_running)) processes_.refresh();
  for (auto& compile : compiles_) {
    if (compile.state > State::held) continue;
    auto& siblings = siblings_of(compile);
    if (has_ended(system_, compile.gate.process)) {
      system_.remove_tree(compile.gate.file(prefix_));
      compile.state = State::ended;
      compile.used = 0;
      siblings.has_ended = true;
      continue;
    }
    compile.used = processes_.memory_of_family(before(compile.gate.process, "-"));
    compile.peak = std::max(compile.peak, compile.used);
    siblings.peak = std::max(siblings.peak, compile.peak / compile.processes);
  }
}

std::int64_t Scheduler::expected_of(const Compile& compile) const {
  const auto& siblings = siblings_.at(compile.runs_nvcc ? 1 : 0);
  const auto measured = siblings.peak + siblings.peak / 8;
  return compile.processes * std::max(measured, siblings.has_ended ? 0 : first_estimate_);
}

void Scheduler::decide() {
  const auto by_state = [](const Compile& a, const Compile& b) { return a.state < b.state; };
  std::stable_sort(compiles_.begin(), compiles_.end(), by_state);
  const auto share = ticket_.share();
  Demand demand;
  for (const auto& compile : compiles_) demand.used += compile.used;
  // What this build could hold, were the guesses behind it to stop.
  const auto budget =
      std::min(available_resources(system_).memory, kMostMemory) + demand.used + share.reclaimable;
  const auto reserve = reserve_of(budget + share.ahead.used);

  // These sums run over the compiles so far.
  std::int64_t used = 0;
  std::int64_t expected = 0;
  std::int64_t largest_to_come = 0;
  int count = 0;
  int to_come = 0;
  for (auto& compile : compiles_) {
    if (compile.state == State::ended) break;
    // A real build also keeps the guesses off the processors that nvcc's passes use.
    demand.jobs += compile.runs_nvcc && !ticket_.is_guess() ? limits_.threads : 1;
    if (compile.state == State::not_started) {
      largest_to_come = std::max(largest_to_come, expected_of(compile));
      ++to_come;
      continue;
    }
    const bool is_held = compile.state == State::held;
    used += is_held ? compile.peak : compile.used;
    expected += expected_of(compile);
    ++count;
    // An expectation may keep a compile waiting, but only real use stops one.
    const bool fits =
        used + reserve < budget && (!is_held || share.ahead.promised + expected <= budget);
    const bool has_memory = fits || (count == 1 && ticket_.is_awaited());
    if (!has_memory && !is_held) ++stops_for_memory_;
    hold(compile, !has_memory || count > share.jobs || (is_held && is_closed_));
  }
  std::stable_sort(compiles_.begin(), compiles_.end(), by_state);

  const int about_to_start = std::clamp(limits_.jobs - count, 0, to_come);
  demand.jobs = std::min(demand.jobs, limits_.jobs);
  demand.promised =
      std::max<std::int64_t>(0, expected - demand.used) + about_to_start * largest_to_come;
  ticket_.want(demand);

  // Many small compiles would otherwise spend longer at their gates than at work.
  const auto at_most = expected + std::min(limits_.jobs, to_come) * largest_to_come;
  const bool is_open =
      !ticket_.is_guess() && !is_closed_ && share.ahead.promised + at_most + reserve < budget;
  if (is_open == std::exchange(is_open_, is_open)) return;
  try {
    is_open ? system_.write(open_sign(prefix_), "") : system_.remove_tree(open_sign(prefix_));
  } catch (const FileError&) {
    return;  // each compile then waits to be admitted
  }
}

void Scheduler::hold(Compile& compile, bool is_held) {
  if (is_held == compile.gate.is_held) return;
  const auto before = compile.gate.file(prefix_);
  compile.gate.is_held = is_held;
  compile.state = is_held ? State::held : State::running;
  try {
    system_.rename(before, compile.gate.file(prefix_));
  } catch (const FileError&) {
    system_.remove_tree(before);  // no compile may wait for ever on a full disk
    compile.state = State::ended;
  }
}

}  // namespace torchmend
