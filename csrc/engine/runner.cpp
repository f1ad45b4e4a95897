#include "engine/runner.hpp"

#include <set>
#include <utility>

#include "cache/inputs.hpp"
#include "engine/look_ahead.hpp"
#include "engine/progress.hpp"
#include "engine/scheduler.hpp"
#include "engine/trivial_files.hpp"
#include "model/ninja_file.hpp"
#include "speed/background.hpp"
#include "speed/launcher_setup.hpp"
#include "toolchain/compiler_cache.hpp"
#include "toolchain/resources.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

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

// Follows ninja's output as it comes. ninja prints a step's command when that has ended.
class NinjaListener {
 public:
  NinjaListener(const std::vector<Step>& steps, Progress& progress) : progress_(progress) {
    for (std::size_t i = 0; i < steps.size(); ++i) steps_[render(steps[i].command)] = i;
  }

  bool has_seen_failure() const { return has_seen_failure_; }

  void hear(std::string_view chunk) {
    for (; contains(chunk, "\n"); chunk = after(chunk, "\n")) {
      const auto line = std::exchange(line_, "").append(before(chunk, "\n"));
      if (follows_status_ && starts_with(without_colour(line), "FAILED: "))
        has_seen_failure_ = true;
      follows_status_ = is_status_line(line);
      const auto step = steps_.find(std::string(after(line, "] ")));
      if (follows_status_ && step != steps_.end()) progress_.end(step->second);
    }
    line_ += chunk;
  }

  // Takes the output of a dry run, which leaves out the steps that are up to date.
  void hear_dry_run(const Exit& exit) {
    std::set<std::string> due;
    for (const auto& line : split(exit.output, "\n")) due.emplace(after(line, "] "));
    for (const auto& [command, step] : steps_) {
      if (exit.status == 0 && due.count(command) == 0) progress_.end(step);
    }
  }

 private:
  Progress& progress_;
  std::map<std::string, std::size_t> steps_;  // by their commands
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
  auto cached = plan;
  std::vector<std::size_t> wrapped;
  for (const auto index : chosen) {
    if (use_remote_compiler_cache(machine, plan, cached.steps[index], console.notice))
      wrapped.push_back(index);
  }
  auto attempt = run_as_given(cached, chosen, scratch);
  std::vector<std::size_t> failed;
  for (const auto& failure : attempt.failures) {
    if (failure.step) failed.push_back(*failure.step);
  }
  const auto is_wrapped = [&](std::size_t index) { return has(wrapped, index); };
  const auto suspect = std::find_if(failed.begin(), failed.end(), is_wrapped);
  if (suspect == failed.end()) return attempt;

  const auto run_again = [&](const std::vector<std::size_t>& steps) {
    auto next = run_as_given(plan, steps, scratch);
    if (next.failures.empty()) next.finished = steps;
    append(next.finished, attempt.finished);
    attempt = std::move(next);
  };
  run_again(failed);
  if (!attempt.failures.empty()) return attempt;
  console.notice(formatted("compiling without {}: it failed on {}, which compiles alone",
                           path::name(cached.steps[*suspect].command.front().text),
                           path::name(plan.steps[*suspect].source())));
  std::vector<std::size_t> rest;
  std::copy_if(chosen.begin(), chosen.end(), std::back_inserter(rest),
               [&](std::size_t index) { return !has(attempt.finished, index); });
  if (!rest.empty()) run_again(rest);
  return attempt;
}

Attempt Runner::run_as_given(const Plan& plan, const std::vector<std::size_t>& chosen,
                             const Scratch& scratch) const {
  std::vector<Step> steps;
  // All but the trivial steps, which get neither a gate nor the launcher, and their places.
  std::vector<Step> managed;
  std::vector<std::size_t> places;
  for (const auto index : chosen) {
    steps.push_back(plan.steps[index]);
    if (is_trivial(machine, request, plan, steps.back())) continue;
    managed.push_back(steps.back());
    places.push_back(steps.size() - 1);
  }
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
  Scheduler scheduler(machine, held, managed, {jobs, threads}, scratch.path());
  Progress progress(machine, request, console, held.pool());
  progress.expect(steps);
  if (guesses != nullptr) start_guesses(machine, std::exchange(*guesses, {}));

  const LauncherSetup launcher(machine, request, plan, scratch, threads, managed,
                               invocation.environment);
  std::optional<ChangeWatch> watch;
  if (is_guess) start_watching(machine, plan, watch.emplace(machine.system));
  const auto ungated = managed;
  if (!gate.empty()) scheduler.add_gates(gate, managed, invocation.environment);
  std::vector<bool> has_gate(steps.size());
  for (std::size_t i = 0; i < managed.size(); ++i) {
    steps[places[i]] = managed[i];
    has_gate[places[i]] = managed[i].command != ungated[i].command;
  }
  const auto as_for_user = [&, prefix = render(literals(gate)) + " "](std::string_view text) {
    return launcher.hidden_in(gate.empty() ? std::string(text) : replace_all(text, prefix, ""));
  };
  std::string output;
  NinjaListener listener(steps, progress);
  std::int64_t touched = 0;
  invocation.on_output = [&](std::string_view chunk) {
    output += chunk;
    if (request.verbose && !chunk.empty()) console.echo(as_for_user(chunk));
    if (const auto second = machine.system.steady_clock() / kSecond; second != touched) {
      touched = second;
      machine.system.touch(scratch.path());  // tells eviction that the builder lives
    }
    listener.hear(chunk);
    if (listener.has_seen_failure()) scheduler.admit_no_more();
    // ninja may still have output of the last compile to give.
    if (chunk.empty() && scheduler.is_stuck()) throw Stuck();
    scheduler.poll();
    for (const auto step : scheduler.running_steps()) progress.begin(places[step]);
    progress.assume_running(plan.uses_ninja ? jobs : 1, has_gate);
    progress.show();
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
      if (exit.status != 0) {
        attempt.failures.push_back({index, text});
        break;
      }
      progress.end(i);
    }
    console.progress("");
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
  if (console.shows_progress && is_incremental &&
      machine.system.exists(path::join(plan.directory, ".ninja_log"))) {
    listener.hear_dry_run(machine.system.run(
        {{ninja, "-n", "-v", "-f", file}, invocation.environment, plan.directory}));
  }
  progress.assume_running(jobs, has_gate);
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
