// The scheduler on a simulated machine, whose compiles grow to a peak and then end.
#include "engine/scheduler.hpp"

#include <gtest/gtest.h>

#include <list>
#include <random>

#include "fake_system.hpp"

namespace torchmend {
namespace {

constexpr std::int64_t kGrowth = 25 * kMegabyte;  // of one compile, between two polls

// Plays ninja, the gates and the compilers of one build.
class Build {
 public:
  Build(Machine& machine, FakeSystem& system, const std::vector<std::int64_t>& peaks, int jobs,
        bool is_guess, const std::string& threads = "1")
      : system_(system), jobs_(jobs) {
    Request request{system.unique_name()};
    request.is_guess = is_guess;
    ticket_.emplace(system, JobPool{"/work/pool-", jobs}, request);
    std::vector<Step> steps;
    for (const auto peak : peaks) {
      const Strings argv{"nvcc", "--threads", threads, "-c", system.unique_name() + ".cu"};
      steps.push_back({StepKind::cuda, literals(argv)});
      waiting_.push_back({{digest_of_command(system, argv)}, peak});
    }
    scheduler.emplace(machine, *ticket_, steps, Scheduler::Limits{jobs, 1}, "/work");
    Environment environment;
    scheduler->add_gates({"gate"}, steps, environment);
    prefix_ = after(environment[kGateVariable], " ");
  }

  void advance() {
    for (; !waiting_.empty() && static_cast<int>(started_.size()) < jobs_; waiting_.pop_front()) {
      start(started_.emplace_back(waiting_.front()));
    }
    used = 0;
    running = 0;
    started_.remove_if([&](Compile& compile) {
      const bool is_held = system_.exists(compile.gate.file(prefix_));
      compile.used = is_held ? 0 : compile.used + kGrowth;
      const auto folder = "/proc/" + std::string(before(compile.gate.process, "-"));
      if (compile.used > compile.peak) {
        system_.remove_tree(folder);
        return true;
      }
      system_.put(folder + "/status", formatted("\nRssAnon:\t{} kB", compile.used / 1024));
      used += compile.used;
      running += is_held ? 0 : 1;
      return false;
    });
    most_running = std::max(most_running, running);
  }
  bool has_ended() const { return waiting_.empty() && started_.empty(); }

  std::optional<Scheduler> scheduler;
  std::int64_t used = 0;
  int running = 0;
  int most_running = 0;

 private:
  struct Compile {
    Gate gate;
    std::int64_t peak = 0;
    std::int64_t used = 0;
  };

  void start(Compile& compile) {
    const std::string pid(after(system_.unique_name(), "unique"));
    system_.put("/proc/" + pid + "/stat", "(gate) " + join(Strings(30, "1"), " "));
    compile.gate.process = pid + "-1.1";
    compile.gate.is_held = !system_.exists(open_sign(prefix_));
    system_.put(compile.gate.file(prefix_));
    compile.gate.is_held = true;  // the name to look for from now on
  }

  FakeSystem& system_;
  int jobs_;
  std::optional<Ticket> ticket_;
  std::string prefix_;
  std::list<Compile> waiting_;
  std::list<Compile> started_;
};

class Scheduling : public testing::Test {
 public:
  Build& add(const std::vector<std::int64_t>& peaks, int jobs, bool is_guess = false,
             const std::string& threads = "1") {
    show_free(memory);
    if (!machine) machine.emplace(system, context);
    return builds.emplace_back(*machine, system, peaks, jobs, is_guess, threads);
  }

  void show_free(std::int64_t bytes) {
    system.put("/proc/meminfo", formatted("MemAvailable: {} kB\n", bytes / 1024));
  }

  // Returns the memory that is in use.
  std::int64_t tick() {
    std::int64_t used = 0;
    for (auto& build : builds) {
      build.advance();
      used += build.used;
    }
    show_free(memory - used);
    system.sleep(100 * kMillisecond);
    for (auto& build : builds) build.scheduler->poll();
    return used;
  }

  // Returns the most memory that was in use.
  std::int64_t run_until_end_of(const Build& build) {
    std::int64_t most = 0;
    for (int ticks = 0; ticks < 5000 && !build.has_ended(); ++ticks) most = std::max(most, tick());
    EXPECT_TRUE(build.has_ended());
    return most;
  }

  FakeSystem system;
  Context context;
  std::optional<Machine> machine;
  std::int64_t memory = 0;
  std::list<Build> builds;
};

TEST_F(Scheduling, RandomBuildsEndAndNeverExceedTheMemory) {
  for (unsigned seed = 0; seed < 8; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto draw = [&](int least, int most) {
      return std::uniform_int_distribution(least, most)(random);
    };
    const auto some_peaks = [&] {
      std::vector<std::int64_t> peaks(draw(2, 6));
      for (auto& peak : peaks) peak = draw(1, 80) * kGrowth;
      return peaks;
    };
    memory = draw(2500, 6000) * kMegabyte;
    context.environment["MAX_JOBS"] = seed % 2 == 0 ? "4" : "";
    builds.clear();
    machine.reset();
    const auto& real = add(some_peaks(), 4);
    const auto& guess = add(some_peaks(), 4, true);
    EXPECT_LE(run_until_end_of(real), memory);
    EXPECT_LE(run_until_end_of(guess), memory);
  }
}

TEST_F(Scheduling, SmallSiblingsShowThatEveryJobFits) {
  memory = 3 * kGigabyte;
  const auto& build = add(std::vector(12, 100 * kMegabyte), 8);
  tick();
  tick();
  EXPECT_EQ(build.running, 1);
  run_until_end_of(build);
  EXPECT_EQ(build.most_running, 8);
}

TEST_F(Scheduling, LargeSiblingsAreWaitedForAndNotStopped) {
  memory = 7 * kGigabyte;
  context.environment["MAX_JOBS"] = "4";
  const auto& build = add(std::vector(7, 2500 * kMegabyte), 4);
  EXPECT_LE(run_until_end_of(build), memory);
  EXPECT_EQ(build.scheduler->stops_for_memory(), 2);  // of the first four, before any was measured
}

TEST_F(Scheduling, EachOfNvccsThreadsCounts) {
  memory = 17 * kGigabyte;
  const auto& build = add(std::vector(8, kGigabyte), 8, false, "4");
  for (int ticks = 0; ticks < 5; ++ticks) tick();
  EXPECT_EQ(build.running, 2);
}

TEST_F(Scheduling, AGuessGivesItsMemoryToARealBuild) {
  memory = 3 * kGigabyte;
  const auto& guess = add({2 * kGigabyte}, 4, true);
  while (guess.used < 1500 * kMegabyte) tick();
  context.environment["MAX_JOBS"] = "4";
  machine.emplace(system, context);
  const auto& real = add({1200 * kMegabyte, 1200 * kMegabyte}, 4);
  EXPECT_LE(run_until_end_of(real), memory);
  EXPECT_EQ(real.most_running, 2);
  EXPECT_EQ(real.scheduler->stops_for_memory(), 0);
  EXPECT_EQ(guess.scheduler->stops_for_memory(), 1);
  run_until_end_of(guess);
}

}  // namespace
}  // namespace torchmend
