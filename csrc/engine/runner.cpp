#include "engine/runner.hpp"

#include <utility>

#include "cache/inputs.hpp"
#include "engine/look_ahead.hpp"
#include "engine/pooled_run.hpp"
#include "model/ninja_file.hpp"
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

  int done() const { return static_cast<int>(done_); }

  void hear(std::string_view chunk) {
    if (runner_.request.verbose && !chunk.empty()) runner_.console.echo(chunk);
    for (const char c : chunk) {
      if (c != '\n' && line_.size() < 16) line_ += c;
      if (c != '\n') continue;
      done_ += is_status_line(line_) ? 1 : 0;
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
};

// The compilers that the steps keep busy, if all run at once.
int jobs_of(const std::vector<Step>& steps, int threads) {
  int jobs = 0;
  for (const auto& step : steps) {
    if (step.compiles()) jobs += step.runs_nvcc() ? threads : 1;
  }
  return jobs;
}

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

  const auto pool = ticket != nullptr ? ticket->pool() : own_pool(machine.store);
  const int jobs = job_count(machine, plan);
  const int threads = spare_threads(machine, plan, steps, ticket != nullptr ? pool.share : jobs);
  const auto jobs_wanted = [&, all = jobs_of(steps, threads)] {
    return std::clamp(all - progress.done(), 0, jobs);
  };
  std::optional<Ticket> claim;
  if (ticket == nullptr) claim.emplace(machine.system, pool, request).want(jobs_wanted());
  if (guesses != nullptr) start_guesses(machine, std::exchange(*guesses, {}));

  const LauncherSetup launcher(machine, request, plan, scratch,
                               {threads, has_guesses(machine.system, pool)}, steps,
                               invocation.environment);
  if (ticket != nullptr) {
    std::vector<PooledStep> pooled;
    pooled.reserve(steps.size());
    for (std::size_t i = 0; i < steps.size(); ++i) pooled.push_back({chosen[i], steps[i]});
    ChangeWatch watch(machine.system);
    start_watching(machine, plan, watch);
    const auto has_changed_input = [&](const Step& step) {
      return step.compiles() &&
             !watch.first_changed(observe_step(machine, plan, step, std::nullopt).watched).empty();
    };
    auto attempt = run_in_pool(machine.system, *ticket, pooled, invocation, [&] {
      return std::any_of(steps.begin(), steps.end(), has_changed_input);
    });
    attempt.log = launcher.hidden_in(attempt.log);
    for (auto& failure : attempt.failures) failure.text = launcher.hidden_in(failure.text);
    return attempt;
  }
  invocation.on_output = [&](std::string_view chunk) {
    progress.hear(launcher.hidden_in(chunk));
    if (claim) claim->want(jobs_wanted());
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
  const bool is_incremental = !request.is_jit && request.commands.empty();
  machine.system.write(
      file, write_ninja_file(steps, {is_incremental ? "" : scratch.path(), is_incremental}));
  const auto ninja = plan.ninja.empty() ? machine.which("ninja") : plan.ninja;
  invocation.argv = {ninja, "-v", "-f", file};
  if (!uses_jobserver(machine, plan, ninja)) {
    append(invocation.argv, {"-j", std::to_string(jobs)});
  }
  invocation.environment["NINJA_STATUS"] = "[%f/%t] ";
  auto exit = machine.system.run(invocation);
  console.progress("");
  if (const auto routes = launcher.routes_taken(); !routes.empty()) console.echo(routes);
  if (exit.status == 128 + 9) exit.output += "Killed\n";
  auto attempt = read_ninja_output(launcher.hidden_in(exit.output), plan);
  if (exit.status == 0) attempt.failures.clear();
  if (exit.status != 0 && attempt.failures.empty()) {
    attempt.failures.push_back({std::nullopt, attempt.log});
  }
  return attempt;
}

}  // namespace torchmend
