// Checks that each -l library can be linked, and that CUDA's libraries match nvcc's major version.

#include "toolchain/libraries.hpp"
#include "preflight/preflight.hpp"
#include "sys/elf.hpp"
#include "toolchain/flat_options.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

// The linker has search paths of its own, so only it can prove that a library is missing.
Exit try_link(const CheckInput& input, const Step& link, const std::string& name) {
  Probe probe{{link.program(), "-shared", "-o", "probe.out"}, "torchmend_probe.txt"};
  for (const auto& option : link.options()) {
    if (is_one_of(option.name, {"-L", "-B"})) {
      append(probe.argv, respelled(option, path::join(input.plan.directory, option.value)));
    } else if (starts_with_any(option.name, {"-fuse-ld", "-Wl,--sysroot"})) {
      probe.argv.push_back(option.name);
    } else if (option.name == "-isysroot") {
      probe.argv.push_back("--sysroot=" + option.value);
    }
  }
  probe.argv.push_back("-l" + name);
  probe.environment = input.plan.environment;
  probe.keep_answer = false;
  return input.machine.ask(probe);
}

bool hides_folders(const Step& link) {
  return std::any_of(link.command.begin(), link.command.end(), [](const Word& word) {
    return starts_with_any(word.text, {"@", "-Wl,-L", "-Wl,--library-path", "-Wl,@"}) ||
           contains(word.text, ",-L");
  });
}

// The linker takes the first file of the right name, whichever CUDA it belongs to.
void check_cuda_version(const CheckInput& input, const std::string& name, const std::string& file,
                        Findings& findings) {
  auto& machine = input.machine;
  const auto found = inspect_library(machine, file, name);
  const auto cuda = toolkit_in_use(machine, input.plan).version;
  if (!cuda || found.cuda_major == 0 || found.cuda_major == cuda->major_part()) return;
  const auto others = find_library(machine, input.plan, name, cuda->major_part()).candidates;
  const auto right = std::find_if(others.begin(), others.end(),
                                  [](const Library& other) { return other.problem.empty(); });
  const bool is_runtime = starts_with(name, "cudart");
  // Some libraries keep their soname from one CUDA to the next, and the loader then chooses.
  if (right != others.end() && !found.soname.empty() && right->soname == found.soname) return;
  const auto message = formatted("-l{} selects {}, of CUDA {}, but nvcc is CUDA {}", name, file,
                                 found.cuda_major, cuda->text());
  const auto& torch = machine.context.torch;
  const bool can_repair = right != others.end() && machine.settings.allows(Grade::safe) &&
                          torch.cuda.value_or(*cuda).major_part() == cuda->major_part();
  // If torchmend chose the toolkit, a mismatched libcudart is its own doing, so it is an error and
  // not just a warning.
  const bool is_ours = !input.plan.choices.toolkit.empty() || !torch.replaced_home.empty();
  if (can_repair || (is_runtime && is_ours)) {
    findings.push_back(
        {{Code::library_not_found, message, name, Severity::error, file}, std::nullopt, true});
    return;
  }
  Diagnostic warning{Code::toolkit_mismatch, message,
                     formatted("{} vs {}", found.cuda_major, cuda->text()), Severity::warning};
  warning.help = formatted("put a folder with the lib{}.so of CUDA {} first, with -L", name,
                           cuda->major_part());
  findings.push_back({warning});
}

}  // namespace

void check_libraries(const CheckInput& input, Findings& findings) {
  auto& machine = input.machine;
  const auto* link = input.plan.first(StepKind::link);
  if (link == nullptr) return;
  const auto index = static_cast<std::size_t>(link - input.plan.steps.data());
  const auto named = named_library_folders(machine, input.plan, *link);
  for (const auto& name : values_of(flat_options(machine, input.plan, *link), {"-l"})) {
    auto file = library_in(machine.system, named, name);
    if (file.empty()) {
      auto folders = default_library_folders(machine, link->program());
      folders.emplace_back("/usr/local/lib");
      file = library_in(machine.system, folders, name);
    }
    const auto library = ends_with(file, ".a") ? ElfLibrary{} : read_elf(machine.system, file);
    if (library && is_cuda_library(name)) check_cuda_version(input, name, file, findings);
    if (library && !starts_with(file, "/usr/local/lib/")) continue;  // not every linker looks there
    // The probe would not see all that the real link does.
    if (hides_folders(*link) || !has(values_of(link->options(), {"-l"}), name)) continue;
    const std::vector<Code> codes{Code::library_not_found, Code::library_corrupt};
    if (auto finding = proven_by(try_link(input, *link, name), index, codes)) {
      const auto& subject = finding->diagnostic.subject;
      if (!subject.empty() && contains(name, subject)) findings.push_back(*finding);
    }
  }
}

}  // namespace torchmend
