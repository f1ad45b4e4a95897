#include "frontends/torch/capture.hpp"

#include "model/ninja_file.hpp"
#include "toolchain/libraries.hpp"
#include "toolchain/toolkits.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

Strings awkward_paths(const Request& request, Machine& machine) {
  const auto& context = machine.context;
  Strings awkward;
  const auto consider = [&](const std::string& path) {
    const auto is_special = [](char c) {
      return c > 0 && shell_quote(std::string(1, c)).size() > 1;
    };
    const bool is_awkward =
        contains(path, ":") || std::any_of(path.begin(), path.end(), is_special);
    if (is_awkward) add_once(awkward, path);
    return is_awkward;
  };
  // A path that does not exist as written may hold escapes that the user meant for ninja.
  for (const auto& path : request.paths) {
    if (!machine.system.exists(path) || !consider(path) || !request.is_jit) continue;
    // load() names each object after its source.
    for (const auto* suffix : {".o", ".cuda.o"}) consider(path::stem(path) + suffix);
  }
  for (const auto& path : {context.torch.root, context.torch.cuda_home, context.python.include}) {
    consider(path);
  }
  if (!request.is_jit) consider(request.directory);
  return awkward;
}

bool reads_the_same(const std::string& ninja_file, const std::vector<Step>& intended) {
  try {
    const auto plain = read_ninja_file(ninja_file);
    return std::equal(plain.begin(), plain.end(), intended.begin(), intended.end(),
                      [](const Step& a, const Step& b) {
                        return a.inputs == b.inputs && a.output == b.output &&
                               texts_of(a.command) == texts_of(b.command);
                      });
  } catch (const Unrecognised&) {
    return false;
  }
}

// Has the shell expand words such as `pkg-config ...` once, so that checks and cache keys see what
// the compiler will see.
void expand_words(Machine& machine, const Plan& plan, Step& step) {
  Command expanded;
  for (const auto& word : step.command) {
    if (!word.expands) {
      expanded.push_back(word);
      continue;
    }
    const auto script = formatted(
        R"(exec 2>/dev/null; for word in {}; do printf '%s\0' "$word"; done)", word.spelling);
    const auto& exit = machine.once<Exit>(script, [&] {
      return machine.system.run(
          {{"/bin/sh", "-c", script}, machine.context.environment, plan.directory, kHour});
    });
    if (exit.status != 0) throw Unrecognised(formatted("the shell word {}", word.spelling));
    append(expanded, literals(split(exit.output, std::string_view("\0", 1))));
  }
  step.command = expanded;
}

// Keeps the include and library folders of a CUDA_HOME that torchmend replaced. It may lack nvcc
// and still hold other things that the build uses, as a conda environment does.
void keep_replaced_home(Machine& machine, Step& step) {
  const auto& torch = machine.context.torch;
  const auto old_include = path::join(torch.replaced_home, "include");
  if (torch.replaced_home.empty() || old_include == "/usr/include" ||
      !machine.system.is_directory(old_include)) {
    return;
  }
  const int major = cuda_major_of_folder(machine, old_include);
  if (major != 0 && torch.cuda && major != torch.cuda->major_part()) return;
  for (const auto& option : step.options()) {
    if (path::parent(option.value) != torch.cuda_home) continue;
    if (option.name == "-isystem" || option.name == "-I") step.add({"-isystem", old_include});
    if (option.name != "-L") continue;
    for (const auto& folder : library_folders(machine.system, torch.replaced_home)) {
      if (machine.system.is_directory(folder)) step.add({"-L" + folder});
    }
  }
}

bool chains_commands(const Step& step) {
  return std::any_of(step.command.begin(), step.command.end(), [](const Word& word) {
    return is_one_of(word.spelling, {"&&", "||", ";", "|"});
  });
}

}  // namespace

Plan capture(Request& request, Machine& machine) {
  Plan plan{request.directory};
  plan.uses_ninja = request.commands.empty();
  for (const auto& command : request.commands) {
    keep_replaced_home(machine, plan.steps.emplace_back(step_from_command(command)));
  }
  if (!plan.uses_ninja) return plan;

  // Torch puts the name into the ninja file and into a -D flag as it is.
  if (request.is_jit && contains_any(request.name, {" ", ":", "\"", "'", "(", ")"})) {
    throw Unreadable(invalid_name(request.name));
  }
  const auto awkward = awkward_paths(request, machine);
  plan.steps = read_ninja_file(request.ninja_file, awkward);
  if (!awkward.empty() && !reads_the_same(request.ninja_file, plan.steps)) {
    request.refusals[TorchCheck::paths] =
        formatted("torch does not quote the path {} for ninja and the shell", awkward.front());
  }
  for (auto& step : plan.steps) {
    const auto& words = step.command;
    if (request.is_guess && std::any_of(words.begin(), words.end(), std::mem_fn(&Word::expands))) {
      throw LeftToTorch("a shell substitution, which may have side effects");
    }
    expand_words(machine, plan, step);
    if (step.command.empty() || chains_commands(step)) {
      throw Unrecognised("a command that is no single program");
    }
    keep_replaced_home(machine, step);
  }
  if (request.is_jit && plan.steps.back().kind != StepKind::link) {
    throw Unrecognised("a build with no link step");
  }
  return plan;
}

}  // namespace torchmend
