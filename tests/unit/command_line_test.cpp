#include "frontends/command/command_line.hpp"

#include <gtest/gtest.h>

#include "fake_system.hpp"

namespace torchmend {
namespace {

CommandKind kind_of(std::string_view line) {
  FakeSystem system;
  for (const auto* file : {"/venv/bin/python", "/usr/bin/python3.9"}) {
    system.put_program(file, [](const Invocation&) { return Exit{}; });
  }
  system.put("/setup.py", "import setuptools");
  system.put("/tools/setup.py", "print()");
  Context context{{{"PATH", "/venv/bin:/usr/bin"}}, "/", {"/venv/bin/python"}};
  Machine machine(system, std::move(context));
  return kind_of_command(machine, split(line, " "));
}

TEST(CommandLine, KnowsAnInstallerInEverySpelling) {
  for (const auto* line :
       {"pip3.11 install x", "python -mpip install x", "python -um build",
        "python3.9 -X dev -m pip install x", "env A=/b pip install x", "python setup.py develop"}) {
    EXPECT_EQ(kind_of(line), CommandKind::installer) << line;
  }
  for (const auto* line : {"uv pip install x", "uv -q sync", "python -m uv add x"}) {
    EXPECT_EQ(kind_of(line), CommandKind::uv_installer) << line;
  }
}

TEST(CommandLine, NeverTakesAUsersProgramForAnInstaller) {
  for (const auto* line : {"python train.py -m pip", "python -c pip", "python tools/setup.py",
                           "python -m trainer pip"}) {
    EXPECT_EQ(kind_of(line), CommandKind::hooked_script) << line;
  }
  for (const auto* line :
       {"uv run pip install x", "uv tool install x", "uv --directory build run x",
        "bash install.sh", "bash -lc pip", "make install", "python -I train.py", "env"}) {
    EXPECT_EQ(kind_of(line), CommandKind::other) << line;
  }
  EXPECT_EQ(kind_of("bash -l"), CommandKind::shell);
}

TEST(CommandLine, KeepsOnlyTheOptionsThatNameAnIndex) {
  const auto argv = split("install -e . -iA --find-links=B --no-index --index-url C -- -f D", " ");
  EXPECT_EQ(index_options(argv), split("--no-index -i A --index-url C --find-links B", " "));
}

}  // namespace
}  // namespace torchmend
