// A Plan is a build as a plain value: its commands, and the environment in which they run. Front
// ends make plans and checks read them. Applying a fix gives a new plan, so a fix can be dropped
// without undoing anything, and threads share nothing.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/diagnostic.hpp"
#include "model/options.hpp"
#include "model/porting.hpp"
#include "util/environment.hpp"

namespace torchmend {

// The places where torch gives up before it runs a compiler.
enum class TorchCheck { architectures, toolkit_version, paths };

enum class StepKind { cxx, cuda, device_link, link };

struct Step {
  StepKind kind = StepKind::cxx;
  Command command;
  Strings inputs;  // a compile step has one: its source
  std::string output;
  std::string depfile;
  bool forces_host = false;  // a repair chose its -ccbin, so none in nvcc's variables may win
  Porting porting;

  bool compiles() const { return kind == StepKind::cxx || kind == StepKind::cuda; }
  bool links() const;  // also true for a command that compiles and links at once
  bool runs_nvcc() const { return kind == StepKind::cuda || kind == StepKind::device_link; }
  Dialect dialect() const { return runs_nvcc() ? Dialect::nvcc : Dialect::gcc; }
  Options options() const { return parse_options(command, dialect()); }
  std::string source() const { return inputs.empty() ? "" : inputs.front(); }
  std::string program() const;

  void set_program(const std::string& program);
  void add(const Strings& words);
  void edit(const OptionEdit& edit) { command = edited(command, dialect(), edit); }
  void remove(Choices names) { command = without(command, dialect(), names); }
  // Renames the last input, or else the output or depfile, of that name.
  void rename_file(const std::string& from, const std::string& to);

  bool operator==(const Step& other) const {
    return command == other.command && output == other.output;
  }
};

// Tools that repairs put in place. setuptools hands over one extension in several plans, and the
// later ones must follow the earlier.
struct ToolChoices {
  std::string replaced_toolkit;
  std::string toolkit;
  std::map<Dialect, std::string> compilers;  // the host compiler for each kind of command
  Strings given_up;                          // compilers and toolkits that failed this build
  Environment variables;                     // new values for the user's; "" unsets one
  std::vector<Step> earlier_steps;           // the link may show that they must be compiled again
};

// An input of a link.
struct ObjectFile {
  std::string path;
  std::string source;  // "" if it is not known
};

using ObjectFiles = std::vector<ObjectFile>;

struct Plan {
  std::string directory;  // where the commands run
  std::vector<Step> steps;
  Environment environment;  // changes for the child processes
  int jobs = 0;             // 0: as many as the machine can bear
  std::string ninja;        // "": the one on PATH
  bool uses_ninja = true;
  bool needs_full_headers = false;  // whatever TORCHMEND_SPEED allows
  bool own_temporary_folder = false;
  Strings preload;    // libraries to map before the result is loaded
  Strings relies_on;  // files that repairs picked; the result is stale once one changes
  bool depends_on_gpus = false;
  bool depends_on_architecture_list = false;  // a repair read TORCH_CUDA_ARCH_LIST
  std::vector<TorchCheck> settled;            // torch's refusals that repairs have answered
  ToolChoices choices;

  const Step* first(StepKind kind) const;
  // Also has the earlier steps that made the inputs of its link.
  Plan with_earlier_steps() const;
  // The object files that its link reads, with absolute paths.
  ObjectFiles objects() const;
  // Gives a step's output a new name, in the steps that read it too.
  void rename_output(std::size_t step, const std::string& output);
};

// A diagnostic about a plan.
struct Finding {
  Diagnostic diagnostic;
  std::optional<std::size_t> step;
  bool blocks = false;   // running the plan would show nothing more
  bool is_flaw = false;  // the work has succeeded in spite of it
  std::string proof;     // what a repair learned by compiling, so that later builds need not

  bool is_error() const { return diagnostic.severity == Severity::error; }
};

using Findings = std::vector<Finding>;

bool same_cause(const Finding& a, const Finding& b);
// Whether `step` would run differently under the two plans.
bool differs_at(const Plan& a, const Plan& b, std::optional<std::size_t> step);

// `outputs`, with each repeated name changed so that all differ.
Strings distinct_outputs(Strings outputs);

}  // namespace torchmend
