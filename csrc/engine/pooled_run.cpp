#include "engine/pooled_run.hpp"

#include <list>
#include <utility>

#include "sys/async_process.hpp"

namespace torchmend {
namespace {

Invocation invocation_of(const Step& step, Invocation how) {
  how.argv = {"/bin/sh", "-c", "exec " + render(step.command)};
  how.timeout = 24 * kHour;  // which gives it a process group, so that all of it can be stopped
  return how;
}

struct Job {
  Job(System& system, PooledStep pooled, const Invocation& how)
      : work(std::move(pooled)), process(system, invocation_of(work.step, how)) {}

  PooledStep work;
  AsyncProcess process;
};

void note(Attempt& attempt, const PooledStep& work, const Exit& exit) {
  const auto text = render(work.step.command) + "\n" + exit.output;
  attempt.log += text;
  if (exit.status == 0) attempt.finished.push_back(work.index);
  if (exit.status != 0) attempt.failures.push_back({work.index, text});
}

}  // namespace

Attempt run_in_pool(System& system, Ticket& ticket, std::vector<PooledStep> steps,
                    const Invocation& how, const std::function<bool()>& is_outdated) {
  const auto links = std::stable_partition(steps.begin(), steps.end(),
                                           [](const auto& each) { return each.step.compiles(); });
  // nvcc takes longest, so it starts first.
  std::stable_partition(steps.begin(), links,
                        [](const auto& each) { return each.step.runs_nvcc(); });
  std::list<PooledStep> waiting(steps.begin(), links);
  std::list<Job> running;
  Attempt attempt;
  bool was_awaited = false;
  for (;; system.sleep(kPoolPoll)) {
    running.remove_if([&](Job& job) {
      const bool has_ended = job.process.has_ended();
      if (has_ended) note(attempt, job.work, job.process.exit());
      return has_ended;
    });
    if (!attempt.failures.empty()) waiting.clear();  // as ninja, which starts nothing new then
    ticket.want(static_cast<int>(waiting.size() + running.size()));
    if (waiting.empty() && running.empty()) break;
    const auto allowed = static_cast<std::size_t>(ticket.jobs_allowed());
    if (ticket.is_awaited() && !std::exchange(was_awaited, true) && is_outdated())
      throw Withdrawn();
    for (; running.size() > allowed; running.pop_back()) waiting.push_front(running.back().work);
    for (; running.size() < allowed && !waiting.empty(); waiting.pop_front()) {
      running.emplace_back(system, waiting.front(), how);
    }
  }
  // A link is too short to be worth stopping a compile for.
  for (auto link = links; link != steps.end() && attempt.failures.empty(); ++link) {
    note(attempt, *link, system.run(invocation_of(link->step, how)));
  }
  return attempt;
}

}  // namespace torchmend
