#include "toolchain/flat_options.hpp"

#include <set>
#include <utility>

#include "toolchain/driver.hpp"
#include "util/path.hpp"
#include "util/source_text.hpp"

namespace torchmend {
namespace {

class Flattener {
 public:
  Flattener(System& system, const std::string& directory, const Step& step)
      : system_(system), directory_(directory), inputs_(step.inputs.begin(), step.inputs.end()) {}

  void add(const Strings& words, Dialect dialect) {
    auto command = literals({"tool", "-"});
    append(command, literals(words));
    Strings handed_on;
    bool follows_output_flag = false;
    for (const auto& option : parse_options(command, dialect)) {
      if (option.name == "-optf" || (option.name.empty() && starts_with(option.value, "@"))) {
        const bool is_list = option.name == "-optf";
        for (const auto& file :
             is_list ? split(option.value, ",") : Strings{option.value.substr(1)}) {
          add_response_file(file, dialect);
        }
      } else if (starts_with_any(option.name, {"-Wl,", "-Wp,", "-Wa,"})) {
        append(handed_on, split(after(option.name, ","), ","));
      } else if (starts_with(option.name, "-X") && option.takes_value) {
        append(handed_on,
               dialect == Dialect::nvcc ? words_in(option.value, ",") : Strings{option.value});
      } else {
        // The word after such a flag is its value, and no input.
        if (std::exchange(follows_output_flag, false) && option.name.empty()) continue;
        add_named_files(option);
        follows_output_flag =
            names_output(option) && !contains(option.name, "=") && option.value.empty();
        options.push_back(option);
      }
    }
    if (!handed_on.empty()) add(handed_on, Dialect::gcc);
  }

  static Strings words_in(std::string_view text, std::string_view separator = " ") {
    const auto words = split_command(replace_all(text, separator, " "));
    return words ? texts_of(*words) : split(text, " \t\r\n");
  }

  Options options;
  Strings possible_files;

 private:
  static bool names_output(const Option& option) {
    return is_one_of(option.name, {"-o", "-MF", "-MT"}) ||
           contains_any(option.name,
                        {"-Map", "-soname", "-dependency-file", "-fopt-info", "-fdump"});
  }

  void add_response_file(const std::string& file, Dialect dialect) {
    if (!expanded_.insert(file).second) return;
    possible_files.push_back(file);
    add(words_in(system_.read(path::join(directory_, file)).value_or("")), dialect);
  }

  // Version scripts, spec files, plugins, ready-made objects: no list of such flags is complete,
  // so whatever in a flag names a file is taken for an input.
  void add_named_files(const Option& option) {
    if (names_output(option) || inputs_.count(option.value) > 0 ||
        is_one_of(option.name, {"-D", "-U", "-l", "-ccbin"})) {
      return;
    }
    auto pieces = split(option.name + "=" + option.value, "=,@");
    append(pieces, {option.value, std::string(after(option.name, "=")),
                    starts_with(option.name, "-T") ? option.name.substr(2) : ""});
    for (const auto& piece : pieces) {
      if (!piece.empty() && !starts_with(piece, "-")) possible_files.push_back(piece);
    }
  }

  System& system_;
  const std::string& directory_;
  std::set<std::string> inputs_;
  std::set<std::string> expanded_;
};

Flattener flattened(Machine& machine, const Plan& plan, const Step& step) {
  Flattener flattener(machine.system, plan.directory, step);
  const auto words = texts_of(step.command);
  const auto first = words.begin() + static_cast<std::ptrdiff_t>(program_index(step.command)) + 1;
  flattener.add({first, words.end()}, step.dialect());
  for (const auto& name : driver_of(step).flag_variables) {
    flattener.add(Flattener::words_in(machine.context.variable(name)), step.dialect());
  }
  return flattener;
}

// Scripts spell a variable in many ways, so every word in capitals is taken for one.
Strings variables_in(std::string_view script) {
  Strings names;
  for (auto rest = script; !rest.empty();) {
    const auto name = leading_identifier(rest);
    const bool follows_dollar = rest.data() > script.data() && contains("${", {rest.data() - 1, 1});
    rest = trim(rest).substr(std::min(std::max<std::size_t>(name.size(), 1), trim(rest).size()));
    // These differ between jobs, and do not reach the code.
    const bool is_incidental =
        starts_with(name, "SLURM_") ||
        is_one_of(name, {"PATH", "LD_LIBRARY_PATH", "PYTHONPATH", "HOME", "PWD", "TMPDIR", "USER",
                         "HOSTNAME", "RANK", "LOCAL_RANK"});
    if (name.size() > 1 && !is_incidental && (follows_dollar || lowercase(name) != name))
      add_once(names, name);
  }
  return names;
}

}  // namespace

Options flat_options(Machine& machine, const Plan& plan, const Step& step) {
  return flattened(machine, plan, step).options;
}

Strings files_named_in_flags(Machine& machine, const Plan& plan, const Step& step) {
  Strings files;
  for (const auto& name : flattened(machine, plan, step).possible_files) {
    if (!has(files, name) && machine.system.is_file(path::join(plan.directory, name)))
      files.push_back(name);
  }
  return files;
}

bool is_wrapper(System& system, const std::string& program) {
  const auto start = system.read_part(program, 0, 4).value_or("");
  if (start != "\177ELF") return starts_with(start, "#!");
  // A real compiler bears its name and lies among its own files. Open MPI's mpicxx does not.
  const auto real = system.real_path(program);
  const Strings own_files{"../lib/gcc", "../lib64/gcc", "../lib/clang", "nvcc.profile"};
  const auto is_beside = [&](const std::string& name) {
    return system.exists(path::join(path::parent(real), name));
  };
  const bool is_compiler = contains_any(path::name(real), {"gcc", "g++", "c++", "clang", "nvcc"}) &&
                           std::any_of(own_files.begin(), own_files.end(), is_beside);
  return !is_compiler && !is_launcher(real);
}

CompilerWrapper compiler_wrapper(Machine& machine, const Plan& plan, const Step& step) {
  constexpr std::size_t kLongestScript = 1 << 14;
  Strings files{machine.which(step.program(), plan.directory)};
  // The first word that is no flag and no input may be a script too, as in CXX="sh wrap.sh".
  const auto options = step.options();
  const auto operands = values_of(options, {""});
  const bool has_script = !operands.empty() && !has(step.inputs, operands.front());
  if (has_script) files.push_back(path::join(plan.directory, operands.front()));
  CompilerWrapper wrapper;
  if (is_wrapper(machine.system, files.front())) {
    wrapper.command = {files.front()};
  } else if (has_script && options.front().name.empty()) {
    wrapper.command = files;
  }
  for (const auto& file : files) {
    append(wrapper.variables, machine.once<Strings>("variables of " + file, [&] {
      const auto text = machine.system.read_part(file, 0, kLongestScript).value_or("");
      return text.find('\0') == std::string::npos ? variables_in(text) : Strings{};
    }));
  }
  return wrapper;
}

}  // namespace torchmend
