#include <gtest/gtest.h>

#include <random>

#include "elf_sample.hpp"
#include "engine/repair_loop.hpp"
#include "fake_system.hpp"
#include "frontends/cmake/definitions.hpp"
#include "frontends/command/variables.hpp"
#include "frontends/torch/commands.hpp"

namespace torchmend {
namespace {

class Loop : public testing::Test {
 public:
  Loop() {
    context.environment = {{"HOME", "/home/a"}, {"PATH", "/bin"}};
    context.working_directory = "/";
    context.python = {"/venv/bin/python", "3.11", "/venv", "/venv/include", {"/venv/site"}};
    context.torch = {"/venv/site/torch", "2.3.1", Version::parse("12.1")};
    request.commands = {{"cmake", "."}};
  }

  void put_program(const std::string& file, const std::string& output = "") {
    system.put_program(file, [output](const Invocation&) { return Exit{0, output}; });
  }

  void put_toolkit() {
    put_program("/usr/local/cuda/bin/nvcc", "release 12.1");
    system.put("/usr/local/cuda/bin/nvcc.profile");
    system.put("/usr/local/cuda/include/cuda_runtime.h");
  }

  static Attempt failing(Code code, std::optional<std::size_t> step = std::nullopt) {
    Attempt attempt;
    attempt.add_failure({code, "it failed"}, step);
    return attempt;
  }

  static Plan compile() { return {"/", {{StepKind::cxx, literals({"c++", "-c", "a.cpp"})}}}; }
  static Plan configure() { return {"/", {{StepKind::link, literals({"cmake", "."})}}}; }
  static FrontEnd commands() { return {tools_of_commands, apply_to_commands}; }

  FakeSystem system;
  Context context;
  Request request;
  Strings modules;
};

TEST_F(Loop, EachFrontEndAppliesTheSameFixInItsOwnWay) {
  put_program("/venv/bin/ninja");
  Machine machine(system, context);
  const auto fixed = [&](const Plan& plan, const FrontEnd& front_end) {
    RepairLoop loop(request, machine, plan, front_end);
    loop.observe(failing(Code::ninja_not_found));
    EXPECT_EQ(loop.last_fix()->as<UseNinja>()->path, "/venv/bin/ninja");
    return loop.plan();
  };
  EXPECT_EQ(fixed(compile(), commands()).ninja, "/venv/bin/ninja");
  EXPECT_EQ(fixed(configure(), cmake_definitions()).steps[0].command.back().text,
            "-DCMAKE_MAKE_PROGRAM=/venv/bin/ninja");
  EXPECT_TRUE(ends_with(fixed({}, command_variables(modules)).environment["PATH"], ":/bin"));
}

TEST_F(Loop, ADownloadIsFollowedByTheRepairThatUsesIt) {
  context.environment["TORCHMEND_DOWNLOAD"] = "always";
  Machine machine(system, context);
  machine.fetch = [&](const FetchTools& fix, Strings& /*notes*/) {
    put_toolkit();
    return fix.with_cuda && fix.has_consent;
  };
  const auto found = answer(machine, Diagnostic{Code::toolkit_not_found}, commands());
  ASSERT_TRUE(found.fix);
  EXPECT_EQ(found.fix->as<UseToolkit>()->toolkit.root, "/usr/local/cuda");
}

TEST_F(Loop, ADownloadThatDoesNotHelpIsNotRepeated) {
  Machine machine(system, context);
  int downloads = 0;
  machine.fetch = [&](const FetchTools& /*fix*/, Strings& /*notes*/) { return ++downloads > 0; };
  EXPECT_FALSE(answer(machine, Diagnostic{Code::toolkit_not_found}, commands()).report.ok);
  EXPECT_EQ(downloads, 1);
}

TEST_F(Loop, AResultThatMayServeElsewhereOutlivesItsFailedRepair) {
  system.put("/opt/x/liba.so.1", sample_library());
  context.environment["LD_LIBRARY_PATH"] = "/opt/x";
  Machine machine(system, context);
  const Plan link{"/", {{StepKind::link, literals({"c++", "a.o", "-la"})}}};
  RepairLoop loop(request, machine, link, commands());
  Attempt flawed;
  flawed.flaws = {{Code::runtime_library_not_found, "it will not load", "liba.so.1"}};
  loop.observe(flawed);
  ASSERT_NE(loop.last_fix(), nullptr);
  loop.observe(failing(Code::unknown));
  ASSERT_NE(loop.next_plan(), nullptr);
  EXPECT_TRUE(loop.plan().steps == link.steps);
  loop.observe(flawed);
  const auto report = loop.report();
  EXPECT_TRUE(report.ok && report.repairs.empty() && loop.next_plan() == nullptr);
  EXPECT_EQ(report.diagnostics.at(0).severity, Severity::warning);
  EXPECT_TRUE(contains(report.diagnostics.at(0).notes.at(0), "which failed"));
}

TEST_F(Loop, AResultForTheWrongCudaDoesNot) {
  put_toolkit();
  Machine machine(system, context);
  RepairLoop loop(request, machine, configure(), cmake_definitions());
  Attempt flawed;
  flawed.flaws = {{Code::toolkit_mismatch, "another CUDA"}};
  loop.observe(flawed);
  ASSERT_NE(loop.last_fix(), nullptr);
  loop.observe(failing(Code::unknown));
  EXPECT_FALSE(loop.report().ok);
}

// Whatever keeps going wrong, the loop ends, every cause has help, and no setting is overstepped.
TEST_F(Loop, RandomFailuresAlwaysEnd) {
  put_toolkit();
  put_program("/venv/bin/ninja");
  put_program("/usr/bin/g++", "#define __GNUC__ 12\n#define __GNUC_MINOR__ 1\n");
  const auto codes = all_codes();
  for (unsigned seed = 0; seed < 600; ++seed) {
    std::mt19937 chance(seed);
    context.environment["TORCHMEND_REPAIR"] = Strings{"none", "safe", "risky"}[chance() % 3];
    Machine machine(system, context);
    machine.fetch = [&](const FetchTools&, Strings&) { return chance() % 2 == 0; };
    const auto kind = seed % 3;
    RepairLoop loop(request, machine, std::vector{compile(), configure(), Plan{}}[kind],
                    std::vector{commands(), cmake_definitions(), command_variables(modules)}[kind]);
    auto code = codes[chance() % codes.size()];
    for (int attempts = 0; loop.next_plan() != nullptr; ++attempts) {
      ASSERT_LT(attempts, 12) << "seed " << seed;
      if (chance() % 2 == 0) code = codes[chance() % codes.size()];
      loop.observe(failing(code, kind == 0 ? std::optional<std::size_t>(0) : std::nullopt));
    }
    const auto report = loop.report();
    EXPECT_FALSE(report.ok);
    EXPECT_FALSE(report.diagnostics.front().is_repaired) << "seed " << seed;
    for (const auto& each : report.diagnostics) {
      EXPECT_EQ(each.help.empty(), each.code == Code::source_error) << "seed " << seed;
    }
    for (const auto& each : report.repairs) {
      EXPECT_TRUE(each.outcome == Outcome::proposed || machine.settings.allows(each.grade));
    }
  }
}

}  // namespace
}  // namespace torchmend
