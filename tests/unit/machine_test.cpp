// Machines that the integration tests cannot have: other distributions, and control groups.
#include <gtest/gtest.h>

#include "fake_system.hpp"
#include "fetch/downloads.hpp"
#include "frontends/torch/commands.hpp"
#include "repair/cuda_home.hpp"
#include "report/messages.hpp"
#include "toolchain/resources.hpp"

namespace torchmend {
namespace {

class FakeMachine : public testing::Test {
 public:
  FakeMachine() {
    context.environment = {{"HOME", "/home/a"}, {"PATH", "/usr/bin"}};
    context.working_directory = "/";
    context.python = {"/venv/bin/python", "3.11", "/venv", "/venv/include", {"/venv/site"}};
    context.torch = {"/venv/site/torch", "2.3.1", Version::parse("12.1")};
  }

  void put_toolkit(const std::string& root, const std::string& version) {
    system.put_program(root + "/bin/nvcc",
                       [version](const Invocation&) { return Exit{0, "release " + version}; });
    system.put(root + "/bin/nvcc.profile");
    system.put(root + "/include/cuda_runtime.h");
  }

  void put_gcc(const std::string& file, int major) {
    system.put_program(file, [major](const Invocation&) {
      return Exit{0, formatted("#define __GNUC__ {}\n#define __GNUC_MINOR__ 1\n", major)};
    });
  }

  std::string corrected_home() {
    Machine machine(system, context);
    const auto correction = correct_cuda_home(machine);
    return correction ? correction->root : "unchanged";
  }

  // Builds one C++ file, whose compiles print `outputs` in turn; "" is a success.
  Report build(const Strings& outputs) {
    put_gcc("/usr/bin/c++", 12);
    system.put("/src/a.cpp");
    Machine machine(system, context);
    Plan plan{"/", {{StepKind::cxx, literals({"c++", "-c", "/src/a.cpp"}), {"/src/a.cpp"}, "a.o"}}};
    plan.uses_ninja = false;
    const Request request;
    RepairLoop loop(request, machine, plan, build_commands());
    for (loop.start(); loop.next_plan() != nullptr;) {
      const auto& output = outputs.at(attempts++);
      loop.observe(output.empty() ? Attempt{} : Attempt{output, {{0, output}}});
    }
    return loop.report();
  }

  FakeSystem system;
  Context context;
  std::size_t attempts = 0;
};

const std::string kOmitted = "/src/a.cpp:1:1: error: 'uint32_t' does not name a type\n";
const std::string kTypo = "/src/a.cpp:9:5: error: expected ';' before '}' token\n";

TEST_F(FakeMachine, AVirtualEnvironmentFindsTheToolkitOfItsBase) {
  put_toolkit("/conda/envs/ml", "12.1");
  EXPECT_EQ(corrected_home(), "unchanged");
  context.python.base_prefix = "/conda/envs/ml";
  EXPECT_EQ(corrected_home(), "/conda/envs/ml");
}

TEST_F(FakeMachine, NoneIsReplacedOnlyByTorchsExactVersion) {
  put_toolkit("/usr/local/cuda-12.4", "12.4");
  EXPECT_EQ(corrected_home(), "unchanged");
  context.torch.cuda_home = "/gone";
  EXPECT_EQ(corrected_home(), "/usr/local/cuda-12.4");
  put_toolkit("/usr", "12.1");
  context.torch.cuda_home = "";
  EXPECT_EQ(corrected_home(), "/usr");
}

TEST_F(FakeMachine, AProbeIsRememberedUntilItsToolChanges) {
  put_toolkit("/cuda", "12.1");
  context.torch.cuda_home = "/cuda";
  corrected_home();
  corrected_home();
  EXPECT_EQ(system.runs, 1);
  put_toolkit("/cuda", "12.2");
  corrected_home();
  EXPECT_EQ(system.runs, 2);
}

TEST_F(FakeMachine, CompilersAreFoundInToolsetsButCrossCompilersAreNot) {
  put_gcc("/usr/bin/g++", 8);
  put_gcc("/usr/bin/riscv64-linux-gnu-g++", 14);
  put_gcc("/opt/rh/gcc-toolset-12/root/usr/bin/g++", 12);
  Machine machine(system, context);
  Strings found;
  for (const auto& compiler : find_compilers(machine)) found.push_back(compiler.path);
  EXPECT_EQ(found, (Strings{"/opt/rh/gcc-toolset-12/root/usr/bin/g++", "/usr/bin/g++"}));
}

TEST_F(FakeMachine, AdviceNamesThisMachinesManager) {
  const auto advice = [&] {
    Machine machine(system, context);
    const auto text = help_for(machine, InstallCompiler{0, 11});
    EXPECT_TRUE(contains(before(text, ";"), "/venv/bin/python -m torchmend toolchain install"));
    return std::string(after(text, "or install it: "));
  };
  system.put("/usr/bin/dnf");
  EXPECT_EQ(advice(), "sudo dnf install gcc-toolset-11-gcc-c++");
  system.put("/usr/bin/apt-get");
  EXPECT_EQ(advice(), "");
  system.put_program("/usr/bin/apt-cache",
                     [](const Invocation&) { return Exit{0, "g++-12\ng++-10\n"}; });
  EXPECT_EQ(advice(), "sudo apt-get install g++-10");
  context.environment["MODULEPATH"] = "/modules";
  EXPECT_EQ(advice(), "module load gcc/11");
  system.put("/venv/conda-meta/history");
  EXPECT_EQ(advice(), "conda install -p /venv -c conda-forge gxx=11");
  context.environment["CONDA_PREFIX"] = "/venv";
  EXPECT_EQ(advice(), "conda install -c conda-forge gxx=11");
}

TEST_F(FakeMachine, AdviceNamesNoCompilerThatIsInstalledAlready) {
  put_gcc("/usr/bin/g++", 11);
  system.put("/usr/bin/apt-get");
  system.put("/var/lib/apt/lists/lock");
  system.put_program("/usr/bin/apt-cache",
                     [](const Invocation&) { return Exit{0, "g++-11\ng++-10\n"}; });
  Machine machine(system, context);
  EXPECT_TRUE(ends_with(help_for(machine, InstallCompiler{0, 11}),
                        "sudo apt-get update && sudo apt-get install g++-10"));
  EXPECT_FALSE(contains(help_for(machine, InstallCompiler{0, 11, true}), "apt-get"));
}

TEST_F(FakeMachine, AdviceNamesNoPackageByGuess) {
  system.put("/venv/conda-meta/history");
  Machine machine(system, context);
  EXPECT_FALSE(contains(help_for(machine, InstallLibrary{"my_kernels"}), "conda"));
  EXPECT_TRUE(ends_with(help_for(machine, InstallLibrary{"z"}), "conda-forge zlib"));
}

TEST_F(FakeMachine, AdviceKeepsThePackagesThatTorchPins) {
  context.torch.cuda = Version::parse("13.2");
  Machine machine(system, context);
  const auto older = *Version::parse("13.0");
  const auto of_other_major = *Version::parse("12.9");
  EXPECT_TRUE(contains(help_for(machine, InstallLibrary{"curand", older}), "[curand]==13.2.*"));
  EXPECT_FALSE(contains(help_for(machine, InstallCudaHeader{"curand.h", older}), "pip"));
  EXPECT_FALSE(contains(help_for(machine, InstallCudaHeader{"nccl.h", of_other_major}), "cu12"));
}

TEST_F(FakeMachine, CudaElevenCannotBeFetched) {
  context.torch.cuda = Version::parse("11.8");
  Machine machine(system, context);
  const auto obstacle = find_missing_tools(machine, true).obstacle;
  EXPECT_TRUE(contains(obstacle, "no nvcc for CUDA 11.8: install NVIDIA's CUDA Toolkit 11.8"));
  EXPECT_FALSE(download_for(machine, InstallToolkit{*context.torch.cuda}));
}

TEST_F(FakeMachine, TheNearestNvccOfTheChannelDecidesTheGcc) {
  context.torch.cuda = Version::parse("12.7");
  Machine machine(system, context);
  const auto names = packages_to_look_up();
  const ChannelVersions versions{{names[0], {"12.4.131", "12.8.93", "12.6.85", "13.0.88"}},
                                 {names[1], {"12.4.0", "13.4.0", "14.4.0"}}};
  Strings folders;
  for (const auto& each : plan_downloads(machine, find_missing_tools(machine, true), versions)) {
    folders.push_back(each.name);
  }
  EXPECT_EQ(folders, (Strings{"cuda-12.6", "gcc-13-glibc-2.17", "python3.11-headers"}));
}

TEST_F(FakeMachine, TheTightestControlGroupSetsTheJobs) {
  system.put("/proc/meminfo", "MemAvailable:  99999999 kB\n");
  Machine machine(system, context);
  EXPECT_EQ(job_count(machine, {}), 10);
  system.put("/proc/self/cgroup", "5:cpu,cpuacct:/job\n0::/slurm/job\n");
  system.put("/sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "300000");
  system.put("/sys/fs/cgroup/cpu/job/cpu.cfs_period_us", "100000");
  EXPECT_EQ(job_count(machine, {}), 3);
  system.put("/sys/fs/cgroup/slurm/job/memory.max", "max");
  system.put("/sys/fs/cgroup/slurm/memory.max", std::to_string(5 * kGigabyte));
  EXPECT_EQ(job_count(machine, {}), 2);
}

TEST_F(FakeMachine, ACauseThatOutlivesItsRepairEndsTheLoop) {
  const auto report = build({kOmitted, kOmitted});
  EXPECT_EQ(attempts, 2U);
  EXPECT_EQ(report.code(), Code::source_error);  // the header was not what it lacked
  EXPECT_EQ(report.repairs.at(0).outcome, Outcome::failed);
}

TEST_F(FakeMachine, AFailureThatARepairUncoversIsTheOneReported) {
  const auto report = build({kOmitted, kTypo});
  EXPECT_EQ(report.code(), Code::source_error);
  EXPECT_EQ(report.repairs.at(0).outcome, Outcome::applied);
  EXPECT_EQ(report.first_error + "\n", kTypo);
}

TEST(Messages, AnErrorFitsOneScreenAndKeepsItsHelpAndLog) {
  Diagnostic diagnostic{Code::library_not_found, "no libcurand"};
  for (int i = 0; i < 100; ++i) diagnostic.notes.push_back(formatted("turned down {}", i));
  diagnostic.help = "install it";
  const auto text = render_failure("Error building extension 'x'",
                                   {false, Diagnostics(40, diagnostic), {}, "", "/log"});
  EXPECT_LE(split(text, "\n").size(), kMostMessageLines);
  EXPECT_TRUE(contains(text, "  help: install it\n"));
  EXPECT_TRUE(ends_with(text, "  log:  /log"));
}

TEST(Resources, Version1CountsTheCacheOfTheGroupsBelow) {
  FakeSystem system;
  system.put("/proc/self/cgroup", "4:memory:/\n");
  system.put("/sys/fs/cgroup/memory/memory.limit_in_bytes", "1000");
  system.put("/sys/fs/cgroup/memory/memory.usage_in_bytes", "900");
  system.put("/sys/fs/cgroup/memory/memory.stat", "inactive_file 0\ntotal_inactive_file 500\n");
  EXPECT_EQ(available_resources(system).memory, 600);
}

TEST(Resources, MemoryHighIsALimitToo) {
  FakeSystem system;
  system.put("/proc/self/cgroup", "0::/\n");
  system.put("/sys/fs/cgroup/memory.max", "max");
  system.put("/sys/fs/cgroup/memory.high", "700");
  EXPECT_EQ(available_resources(system).memory, 700);
}

}  // namespace
}  // namespace torchmend
