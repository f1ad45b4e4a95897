#include "engine/look_ahead.hpp"

#include "engine/progress.hpp"
#include "model/stored.hpp"
#include "speed/background.hpp"
#include "toolchain/dependency_files.hpp"
#include "toolchain/flat_options.hpp"
#include "toolchain/resources.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

constexpr std::size_t kMostGuesses = 64;
constexpr const char* kBatch = "batch-";

struct ContextRow {
  static constexpr const char* kTag = "context";
  Context context;
  std::string cuda;
  auto fields() {
    auto& [executable, version, prefix, include, import_paths, base_prefix] = context.python;
    auto& torch = context.torch;
    return std::tie(context.working_directory, context.gpu_script, context.compat_headers,
                    context.owners_libstdcxx, torch.root, torch.version, cuda, torch.cuda_home,
                    torch.replaced_home, executable, version, prefix, include, base_prefix,
                    context.interpreter, import_paths);
  }
};

// A row takes one list only, so further ones are nested as rows of their own.
struct ListsRow {
  static constexpr const char* kTag = "lists";
  std::string lists;
  auto fields() { return std::tie(lists); }
};

struct GuessRow {
  static constexpr const char* kTag = "guess";
  Request request;
  std::string refusals;  // rows of a TorchCheck and its text
  std::string repairs;
  std::string lists;  // rows of the paths, the project's sources, and each command
  auto fields() {
    return std::tie(request.name, request.directory, request.is_jit, request.torch_chose_archs,
                    request.ninja_file, request.script, request.line_overwriting_list, refusals,
                    repairs, lists);
  }
};

Row row_of(const Request& request) {
  Rows refusals;
  for (const auto& [check, text] : request.refusals) {
    refusals.push_back({std::to_string(static_cast<int>(check)), text});
  }
  Rows lists{request.paths, request.project_sources};
  append(lists, request.commands);
  Rows repairs;
  for (const auto& repair : request.earlier_repairs) repairs.push_back(to_row(repair));
  return to_row(GuessRow{request, encode_rows(refusals), encode_rows(repairs), encode_rows(lists)});
}

Request request_of(GuessRow row) {
  auto& request = row.request;
  request.is_guess = true;
  for (const auto& refusal : decode_rows(row.refusals).value_or(Rows{})) {
    request.refusals[static_cast<TorchCheck>(std::stoi(refusal.at(0)))] = refusal.at(1);
  }
  request.earlier_repairs = repairs_in(decode_rows(row.repairs).value_or(Rows{}));
  const auto lists = decode_rows(row.lists).value_or(Rows{});
  request.paths = lists.at(0);
  request.project_sources = lists.at(1);
  request.commands.assign(lists.begin() + 2, lists.end());
  return request;
}

}  // namespace

bool may_look_ahead(Machine& machine) {
  // make's jobserver hands out the jobs there, and a guess has no part in it.
  return machine.settings.speed != SpeedLevel::off &&
         !contains(machine.context.variable("MAKEFLAGS"), "--jobserver");
}

bool may_guess(Machine& machine, const Plan& plan) {
  return std::all_of(plan.steps.begin(), plan.steps.end(), [&](const Step& step) {
    return has_only_known_outputs(flat_options(machine, plan, step));
  });
}

void start_guesses(Machine& machine, const std::vector<Request>& guesses) {
  auto& system = machine.system;
  auto pool = own_pool(machine.store);
  if (guesses.empty() || pool.prefix.empty()) return;
  auto context = machine.context;
  context.owners_libstdcxx = system.mapped_library("libstdc++.so.6");
  const auto count = std::min(guesses.size(), kMostGuesses);
  pool.size = pool_size(machine);
  // nvcc's passes overlap for only a part of its time, so half as many again fit the processors.
  const int processes = max_jobs(machine) ? pool.size : pool.size * 3 / 2;
  pool.share = std::max(1, processes / static_cast<int>(count + 1));
  Rows rows{to_row(pool),
            to_row(ContextRow{context, context.torch.cuda ? context.torch.cuda->text() : ""}),
            to_row(ListsRow{encode_rows({context.launcher, context.ninja_folders})})};
  for (std::size_t i = 0; i < count; ++i) rows.push_back(row_of(guesses[i]));
  const auto file = pool.prefix + kBatch + system.unique_name();
  try {
    system.write(file, encode_rows(rows));
    if (start_in_background(system, owner_name(system), context.launcher, file,
                            {{}, context.environment, "/"})) {
      return;
    }
  } catch (const FileError&) {  // NOLINT(bugprone-empty-catch): each call then builds for itself
  }
  system.remove_tree(file);
}

GuessBatch read_batch(System& system, const std::string& file) {
  const auto rows = decode_rows(system.read(file).value_or("")).value_or(Rows{});
  auto [context, cuda] = from_row<ContextRow>(rows.at(1));
  context.torch.cuda = Version::parse(cuda);
  const auto lists = decode_rows(from_row<ListsRow>(rows.at(2)).lists).value_or(Rows{});
  context.launcher = lists.at(0);
  context.ninja_folders = lists.at(1);
  GuessBatch batch{context, from_row<JobPool>(rows.at(0))};
  for (const auto& row : find_rows<GuessRow>(rows)) batch.guesses.push_back(request_of(row));
  return batch;
}

bool acquire_or_wait(Lease& lease, Machine& machine, const Request& request, const Console& console,
                     Strings& awaited) {
  std::optional<Progress> progress;
  const bool is_acquired = lease.acquire_or_wait([&](const LeaseOwner& owner) {
    if (owner.is_guess) {
      if (!progress) progress.emplace(machine, request, console, own_pool(machine.store));
      progress->show();
    } else if (!has(awaited, owner.token)) {
      awaited.push_back(owner.token);
      console.notice(
          formatted("waiting for {}, which is building '{}'", owner.description, request.name));
    }
  });
  console.progress("");
  return is_acquired;
}

}  // namespace torchmend
