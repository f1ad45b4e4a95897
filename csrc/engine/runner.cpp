#include "engine/runner.hpp"

#include <utility>

#include "cache/inputs.hpp"
#include "engine/look_ahead.hpp"
#include "engine/scheduler.hpp"
#include "model/ninja_file.hpp"
#include "speed/background.hpp"
#include "speed/launcher_setup.hpp"
#include "toolchain/resources.hpp"
#include "util/format.hpp"

namespace torchmend {
namespace {

bool is_status_line(std::string_view line) {
  const auto counts = before(line.substr(0, 16), "] ");
  return starts_with(line, "[") && leading_number(line.substr(1)) &&
         leading_number(after(counts, "/"));
}

// CLICOLOR_FORCE and FORCE_COLOR, which Jupyter sets, make ninja colour even a pipe.
std::string without_colour(std::string_view text) {
  std::string plain;
  for (; contains(text, "\x1B["); text.remove_prefix(1)) {
    plain += before(text, "\x1B[");
    text = after(text, "\x1B[");
    const auto end = text.find_first_not_of("0123456789;");
    if (end == std::string_view::npos) return plain;
    text.remove_prefix(end);
  }
  return plain += text;
}

// Turns a stream of ninja's output into "files done, time".
class Progress {
 public:
  Progress(const Runner& runner, std::size_t total, std::string work)
      : runner_(runner),
        total_(total),
        work_(std::move(work)),
        started_(runner.machine.system.steady_clock()) {}

  bool has_seen_failure() const { return has_seen_failure_; }

  void hear(std::string_view chunk) {
    if (runner_.request.verbose && !chunk.empty()) runner_.console.echo(chunk);
    for (const char c : chunk) {
      if (c != '\n' && line_.size() < 16) line_ += c;
      if (c != '\n') continue;
      if (follows_status_ && starts_with(without_colour(line_), "FAILED: "))
        has_seen_failure_ = true;
      follows_status_ = is_status_line(line_);
      done_ += follows_status_ ? 1 : 0;
      line_.clear();
    }
    const auto seconds = (runner_.machine.system.steady_clock() - started_) / kSecond;
    if (seconds == shown_) return;
    shown_ = seconds;
    runner_.machine.system.touch(work_);  // tells eviction that the builder lives
    if (runner_.request.verbose) return;
    runner_.console.progress(formatted("building {}: {} of {} files, {} s", runner_.request.name,
                                       done_, total_, seconds));
  }

 private:
  const Runner& runner_;
  std::size_t total_;
  std::string work_;
  Nanoseconds started_;
  std::size_t done_ = 0;
  std::int64_t shown_ = 0;
  std::string line_;
  bool follows_status_ = false;
  bool has_seen_failure_ = false;
};

// The words that put a gate before a compile; none if the build is to do without.
Strings gate_command(Machine& machine, const Plan& plan, bool is_guess) {
  auto words = machine.context.launcher;
  // Without ninja a real build runs one command at a time.
  if (machine.settings.speed == SpeedLevel::off || !(plan.uses_ninja || is_guess) ||
      words.empty() || owner_name(machine.system).empty()) {
    return {};
  }
  words.emplace_back(kGateOption);
  auto trial = words;
  append(trial, {"/bin/sh", "-c", ":"});
  return machine.ask({trial}).status == 0 ? words : Strings{};
}

// A call does not wait for a guess that has read a file which has changed since.
bool has_changed_input(Machine& machine, const Plan& plan, const std::vector<Step>& steps,
                       ChangeWatch& watch) {
  return std::any_of(steps.begin(), steps.end(), [&](const Step& step) {
    return step.compiles() &&
           !watch.first_changed(observe_step(machine, plan, step, std::nullopt).watched).empty();
  });
}

// Ends ninja once it only waits for compiles that will not be admitted.
struct Stuck : std::exception {};

}  // namespace

Attempt read_ninja_output(std::string_view log, const Plan& plan) {
  Attempt attempt{without_colour(log)};
  std::map<std::string, std::size_t> steps;
  for (std::size_t i = 0; i < plan.steps.size(); ++i) steps[render(plan.steps[i].command)] = i;
  std::optional<std::size_t> current;
  bool in_failure = false;
  for (const auto& line : split(attempt.log, "\n")) {
    if (is_status_line(line)) {
      in_failure = false;
      const auto step = steps.find(std::string(after(line, "] ")));
      current = step == steps.end() ? std::nullopt : std::optional(step->second);
      if (current) attempt.finished.push_back(*current);
    } else if (!in_failure && starts_with(line, "FAILED: ")) {
      in_failure = true;
      if (current) attempt.finished.pop_back();
      attempt.failures.push_back({current});
    }
    if (in_failure) attempt.failures.back().text += line + "\n";
  }
  return attempt;
}

Attempt Runner::run(const Plan& plan, const std::vector<std::size_t>& chosen,
                    const Scratch& scratch) const {
  std::vector<Step> steps;
  steps.reserve(chosen.size());
  for (const auto index : chosen) steps.push_back(plan.steps[index]);
  Progress progress(*this, steps.size(), scratch.path());
  Invocation invocation{{}, machine.child_environment(plan.environment), plan.directory};
  // A guess is often stopped, and nvcc then leaves its temporary files behind.
  if (plan.own_temporary_folder || ticket != nullptr)
    invocation.environment["TMPDIR"] = scratch.path();

  const bool is_guess = ticket != nullptr;
  std::optional<Ticket> own;
  auto& held = is_guess ? *ticket : own.emplace(machine.system, own_pool(machine.store), request);
  const auto gate = gate_command(machine, plan, is_guess);
  // With no gates to heed the memory, the number of jobs must.
  const int jobs = gate.empty() ? job_count(machine, plan) : job_limit(machine, plan);
  const int threads = spare_threads(machine, plan, steps, is_guess ? held.pool().share : jobs);
  Scheduler scheduler(machine, held, steps, {jobs, threads}, scratch.path());
  if (guesses != nullptr) start_guesses(machine, std::exchange(*guesses, {}));

  const LauncherSetup launcher(machine, request, plan, scratch, threads, steps,
                               invocation.environment);
  std::optional<ChangeWatch> watch;
  if (is_guess) start_watching(machine, plan, watch.emplace(machine.system));
  const auto ungated = steps;
  if (!gate.empty()) scheduler.add_gates(gate, steps, invocation.environment);
  const auto as_for_user = [&, prefix = render(literals(gate)) + " "](std::string_view text) {
    return launcher.hidden_in(gate.empty() ? std::string(text) : replace_all(text, prefix, ""));
  };
  std::string output;
  invocation.on_output = [&](std::string_view chunk) {
    output += chunk;
    progress.hear(as_for_user(chunk));
    if (progress.has_seen_failure()) scheduler.admit_no_more();
    // ninja may still have output of the last compile to give.
    if (chunk.empty() && scheduler.is_stuck()) throw Stuck();
    scheduler.poll();
    if (!watch || !held.is_awaited()) return;
    if (has_changed_input(machine, plan, ungated, *watch)) throw Withdrawn();
    watch.reset();
  };

  if (!plan.uses_ninja) {
    Attempt attempt;
    for (std::size_t i = 0; i < steps.size(); ++i) {
      const auto index = chosen[i];
      const auto line = render(plan.steps[index].command);
      invocation.argv = {"/bin/sh", "-c", "exec " + render(steps[i].command)};
      if (request.verbose) console.echo(line + "\n");
      const auto exit = machine.system.run(invocation);
      const auto text = line + "\n" + exit.output + (exit.status == 128 + 9 ? "Killed\n" : "");
      attempt.log += text;
      if (exit.status != 0) return {attempt.log, {{index, text}}};
    }
    return attempt;
  }

  const auto file = scratch / "build.ninja";
  const bool is_incremental = !request.is_jit && request.commands.empty() && !is_guess;
  machine.system.write(
      file, write_ninja_file(steps, {is_incremental ? "" : scratch.path(), is_incremental}));
  const auto ninja = plan.ninja.empty() ? machine.which("ninja") : plan.ninja;
  invocation.argv = {ninja, "-v", "-f", file};
  if (!uses_jobserver(machine, plan, ninja)) {
    append(invocation.argv, {"-j", std::to_string(jobs)});
  }
  invocation.environment["NINJA_STATUS"] = "[%f/%t] ";
  int status = 1;
  try {
    status = machine.system.run(invocation).status;
  } catch (const Stuck&) {
    output += "ninja: build stopped: subcommand failed.\n";
  }
  console.progress("");
  if (const auto routes = launcher.routes_taken(); !routes.empty()) console.echo(routes);
  if (const int stops = scheduler.stops_for_memory(); stops > 0 && request.verbose) {
    console.echo(
        formatted("torchmend route for {}: memory ran short, so {} of its compiles started again\n",
                  request.name, stops));
  }
  if (status == 128 + 9) output += "Killed\n";
  auto attempt = read_ninja_output(as_for_user(output), plan);
  if (status == 0) attempt.failures.clear();
  if (status != 0 && attempt.failures.empty()) {
    attempt.failures.push_back({std::nullopt, attempt.log});
  }
  return attempt;
}

}  // namespace torchmend
