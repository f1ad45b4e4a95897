#include "frontends/setuptools/wanted_architectures.hpp"

#include "preflight/user_archs.hpp"
#include "toolchain/gpus.hpp"
#include "toolchain/resources.hpp"
#include "util/format.hpp"

namespace torchmend {
namespace {

// The driver takes the newest machine code that a GPU can run, and without any the newest PTX.
// Variants of one number, such as sm_90 and sm_90a, may each hold other kernels, so all stay.
void add_picked(const Archs& offered, int capability, Archs& picked) {
  std::optional<std::pair<bool, int>> best;
  for (const auto& arch : offered) {
    if (arch.runs_on(capability)) best = std::max(best, {{!arch.is_ptx, arch.number}});
  }
  for (const auto& arch : offered) {
    if (best && arch.number == best->second) add_once(picked, arch);
  }
}

// PTX in the user's list asks for every later GPU too.
Archs serving(const Archs& offered, const Archs& wanted) {
  Archs picked;
  for (const auto& want : wanted) {
    add_picked(offered, want.number, picked);
    if (!want.is_ptx || !want.suffix.empty()) continue;
    for (const auto& arch : offered) {
      if (arch.number >= want.number) add_once(picked, arch);
    }
    constexpr int kUnknownGpu = 9990;
    add_picked(offered, kUnknownGpu, picked);
  }
  return picked;
}

bool has_choice(const Step& step) {
  return step.runs_nvcc() && values_of(step.options(), {"-gencode"}).size() > 1;
}

struct Cut {
  Archs kept;
  Archs dropped;
};

Cut cut_down(Plan& plan, const Archs& wanted) {
  Cut cut;
  for (auto& step : plan.steps) {
    if (!has_choice(step)) continue;
    const auto offered = archs_of(step.command);
    // For a GPU that no entry seems to serve, a newer driver may know better.
    const auto is_served = [&](const Arch& want) { return any_runs_on(offered, want.number); };
    if (wanted.empty() || !std::all_of(wanted.begin(), wanted.end(), is_served)) continue;
    const auto needed = serving(offered, wanted);
    step.edit([&](const Option& option) -> std::optional<Strings> {
      if (option.name != "-gencode") return std::nullopt;
      const auto own = archs_of(literals({"nvcc", "-gencode", option.value}));
      const auto is_needed = [&](const Arch& arch) { return has(needed, arch); };
      const bool stays = own.empty() || std::any_of(own.begin(), own.end(), is_needed);
      append(stays ? cut.kept : cut.dropped, own);
      return stays ? std::nullopt : std::optional(Strings{});
    });
  }
  return cut;
}

}  // namespace

std::string keep_wanted_architectures(Machine& machine, const Request& request, Plan& plan) {
  const auto speed = machine.settings.speed;
  const bool is_projects = !request.torch_chose_archs || !place_overwriting_list(request).empty();
  if (speed == SpeedLevel::off || !is_projects ||
      std::none_of(plan.steps.begin(), plan.steps.end(), has_choice)) {
    return "";
  }
  const auto listed = listed_archs(machine, request);
  if (listed.empty() && speed != SpeedLevel::max) return "";
  // Even with a list, what would have run on this machine must still run.
  auto wanted = listed;
  for (const int capability : find_all_gpus(machine).capabilities) wanted.push_back({capability});

  const auto [kept, dropped] = cut_down(plan, wanted);
  if (dropped.empty()) return "";
  return formatted("building for {}, which serves {}, and not for the project's {}",
                   arch_list_text(kept),
                   listed.empty() ? "this machine's GPUs" : "your TORCH_CUDA_ARCH_LIST",
                   arch_list_text(dropped));
}

std::string quicker_setting(Machine& machine, const Request& request, const Plan& plan) {
  const auto has_several = [](const Step& step) {
    return has_choice(step) && architecture_count(step) > 1;
  };
  if (machine.settings.speed == SpeedLevel::off ||
      std::none_of(plan.steps.begin(), plan.steps.end(), has_several) ||
      !listed_archs(machine, request).empty()) {
    return "";
  }
  Archs gpus;
  for (const int capability : find_all_gpus(machine).capabilities) gpus.push_back({capability});
  if (gpus.empty()) return "TORCH_CUDA_ARCH_LIST set";
  auto trial = plan;
  // Under max the list is cut to these GPUs already.
  if (machine.settings.speed == SpeedLevel::max || cut_down(trial, gpus).dropped.empty()) return "";
  return "TORCH_CUDA_ARCH_LIST=" + shell_quote(arch_list_text(gpus));
}

}  // namespace torchmend
