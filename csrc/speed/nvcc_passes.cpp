#include "speed/nvcc_passes.hpp"

#include <set>

#include "model/depfile.hpp"
#include "speed/line_info.hpp"
#include "speed/nvcc_dry_run.hpp"
#include "sys/async_process.hpp"
#include "toolchain/torch_includes.hpp"
#include "util/format.hpp"

namespace torchmend {
namespace {

// Runs each pass as soon as its inputs are ready. The result is the one that nvcc would give: the
// passes' output in order, up to the first failure.
class Schedule {
 public:
  Schedule(const Compilation& compilation, DryRun dry_run, int threads, PrefixMaps maps)
      : compilation_(compilation),
        system_(compilation.machine.system),
        dry_run_(std::move(dry_run)),
        threads_(threads),
        maps_(std::move(maps)),
        states_(dry_run_.passes.size()) {}

  Exit run() {
    Exit total{0, dry_run_.warnings};
    for (std::size_t next = 0; next < states_.size() && total.status == 0;) {
      for (std::size_t i = next; i < states_.size(); ++i) advance(i);
      if (const auto& exit = states_[next].exit) {
        total = {exit->status, total.output + exit->output};
        ++next;
      } else {
        system_.sleep(10 * kMillisecond);
      }
    }
    return total;
  }

 private:
  struct State {
    std::optional<AsyncProcess> process;
    bool has_own_id = false;   // it runs ahead of the pass that writes the module's id
    std::optional<Exit> exit;  // set once its result is accepted
  };

  bool has_succeeded(std::size_t pass) const {
    const auto& exit = states_[pass].exit;
    return exit && exit->status == 0;
  }

  std::string own_id_file(std::size_t pass) const {
    return formatted("{}.{}", dry_run_.id_file, pass);
  }

  // Starts a pass, or takes its result. A pass that computed the module's id itself is run again if
  // that id differs from the shared one.
  void advance(std::size_t index) {
    auto& state = states_[index];
    if (state.exit) return;
    if (!state.process) return start_if_ready(index);
    const bool has_ended = state.process->has_ended();
    if (state.has_own_id) {
      if (!has_succeeded(dry_run_.id_author)) return;
      const auto own = system_.read(own_id_file(index)).value_or("");
      const bool has_derived = !own.empty() || (has_ended && state.process->exit().status == 0);
      if (has_derived && own != system_.read(dry_run_.id_file)) return state.process.reset();
    }
    if (has_ended) state.exit = state.process->exit();
    if (has_succeeded(index)) map_paths_in_output(system_, dry_run_.passes[index].line, maps_);
  }

  void start_if_ready(std::size_t index) {
    const auto& pass = dry_run_.passes[index];
    const auto is_busy = [](const State& state) {
      return state.process && !state.process->has_ended();
    };
    if (std::count_if(states_.begin(), states_.end(), is_busy) >= threads_ ||
        !std::all_of(pass.needs.begin(), pass.needs.end(),
                     [&](std::size_t other) { return has_succeeded(other); })) {
      return;
    }
    auto& state = states_[index];
    state.has_own_id = pass.reads_id && !has_succeeded(dry_run_.id_author);
    auto line = with_mapped_ident(pass.line, maps_);
    if (state.has_own_id) {
      line = replace_all(replace_all(line, dry_run_.id_file, own_id_file(index)),
                         " --module_id_file_name", " --gen_module_id_file --module_id_file_name");
    }
    state.process.emplace(system_, Invocation{{"/bin/sh", "-c", "exec " + line},
                                              dry_run_.environment,
                                              compilation_.plan.directory});
  }

  const Compilation& compilation_;
  System& system_;
  DryRun dry_run_;
  int threads_;
  PrefixMaps maps_;
  std::vector<State> states_;
};

// nvcc makes the depfile itself, from the preprocessed files. Here each preprocessor lists its own.
Strings ask_for_lists(const Compilation& compilation, DryRun& dry_run) {
  Strings lists;
  const auto* flag = has_option(compilation.step().options(), "-MMD") ? "-MMD" : "-MD";
  for (auto& pass : dry_run.passes) {
    if (!pass.preprocesses || !dry_run.lists_headers) continue;
    lists.push_back(compilation.file(formatted("pass-{}.d", lists.size())));
    pass.line += formatted(" {} -MF {}", flag, lists.back());
  }
  return lists;
}

std::optional<DryRun> dry_run_of(const Compilation& compilation, const Strings& argv,
                                 Environment changes, const std::string& folder) {
  auto& machine = compilation.machine;
  // A script in nvcc's place may do more than call it. nvcc does not quote its temporary files.
  const auto nvcc = machine.which(argv.front(), compilation.plan.directory);
  if (machine.system.read_part(nvcc, 0, 4) != "\177ELF" ||
      shell_quote(compilation.work) != compilation.work) {
    return std::nullopt;
  }
  changes["TMPDIR"] = folder;
  machine.system.make_directories(folder, 0777);
  const auto printed = compilation.run(argv + Strings{"--dryrun"}, changes);
  auto dry_run = printed.status == 0 ? read_dry_run(printed.output, folder) : std::nullopt;
  if (!dry_run || dry_run->lists_headers == compilation.step().depfile.empty()) return std::nullopt;
  dry_run->environment = machine.child_environment(overlaid(changes, dry_run->environment));
  return dry_run;
}

}  // namespace

Exit run_nvcc(const Compilation& compilation, const Strings& argv, const Environment& changes,
              int threads, std::string& how) {
  auto& system = compilation.machine.system;
  const auto maps = maps_for_line_info(compilation.machine, compilation.plan, compilation.step());
  if (threads < 2 && maps.empty()) return compilation.run(argv, changes);
  const bool may_split =
      compilation.has_room() &&
      (!maps.empty() || includes_torch(compilation.machine, compilation.plan, compilation.step()));
  const auto folder = compilation.file(system.unique_name());
  auto dry_run = may_split ? dry_run_of(compilation, argv, changes, folder) : std::nullopt;
  if (!dry_run) {
    how = may_split ? "nvcc ran its own passes, as they are not all known" : "";
    const auto option = threads < 2 || has_option(compilation.step().options(), "-t")
                            ? Strings{}
                            : Strings{"--threads", std::to_string(threads)};
    return compilation.run(argv + option, changes);
  }
  const auto lists = ask_for_lists(compilation, *dry_run);
  auto exit = Schedule(compilation, *dry_run, threads, maps).run();
  if (was_starved(exit)) {
    system.remove_tree(folder);
    how = "nvcc ran its own passes, as they failed side by side";
    return compilation.run(argv, changes);
  }
  how = threads < 2 ? "" : "nvcc's passes ran side by side";
  if (exit.status != 0) return exit;
  Strings files;
  std::set<std::string> seen;
  for (const auto& list : lists) {
    for (const auto& file : read_depfile(system.read(list).value_or(""))) {
      if (seen.insert(file).second) files.push_back(file);
    }
  }
  compilation.write_depfile(files);
  return exit;
}

}  // namespace torchmend
