#include "cache/shared_failure.hpp"

#include "model/stored.hpp"

namespace torchmend {
namespace {

// How long a late rank may reuse a failure. After that the user may have fixed the machine, which
// the failure's manifest would not show.
constexpr Nanoseconds kLatestRank = 120 * kSecond;

struct BuilderRow {
  static constexpr const char* kTag = "builder";
  std::string token;
  std::string job;
  Nanoseconds time = 0;
  auto fields() { return std::tie(token, job, time); }
};

struct FailureRow {
  static constexpr const char* kTag = "failure";
  Report report;
  auto fields() { return std::tie(report.log, report.log_path, report.first_error); }
};

// Identifies the job: the same on every rank of one launch, and "" outside torchrun and Slurm.
std::string job_of(const Context& context) {
  if (context.variable("RANK").empty() && context.variable("SLURM_PROCID").empty()) return "";
  Strings parts;
  for (const auto* name : {"TORCHELASTIC_RUN_ID", "TORCHELASTIC_RESTART_COUNT", "MASTER_ADDR",
                           "MASTER_PORT", "SLURM_JOB_ID", "SLURM_STEP_ID"}) {
    parts.push_back(context.variable(name));
  }
  return join(parts, " ");
}

Nanoseconds process_start(System& system) {
  constexpr Nanoseconds kTick = 10 * kMillisecond;
  constexpr std::size_t kStartField = 19;  // counted after the program's name
  const auto status = system.read("/proc/self/stat").value_or(")");
  auto fields = split(status.substr(status.rfind(')') + 1), " ");
  fields.resize(kStartField + 1);
  const auto started = leading_number(fields.back()).value_or(0);
  const auto uptime = replace_all(before(system.read("/proc/uptime").value_or(""), " "), ".", "");
  return system.wall_clock() -
         std::max<std::int64_t>(0, leading_number(uptime).value_or(0) - started) * kTick;
}

}  // namespace

void share_failure(Machine& machine, const std::string& key, const std::string& token,
                   const Report& report, const Manifest& inputs) {
  Rows rows{to_row(BuilderRow{token, job_of(machine.context), machine.system.wall_clock()}),
            to_row(FailureRow{report})};
  for (const auto& diagnostic : report.diagnostics) rows.push_back(to_row(diagnostic));
  for (const auto& repair : report.repairs) rows.push_back(to_row(repair));
  append(rows, inputs.rows());
  machine.store.remember("failures", key, rows);
}

std::optional<Report> shared_failure(Machine& machine, const std::string& key,
                                     const std::string& directory, const Strings& awaited_tokens,
                                     bool is_first_call) {
  for (const auto& root : machine.store.roots()) machine.system.revalidate(root + "/failures");
  const auto rows = machine.store.recall("failures", key);
  if (!rows) return std::nullopt;
  const auto builder = find_row<BuilderRow>(*rows).value_or(BuilderRow{});
  const auto job = job_of(machine.context);
  const bool is_late_rank = is_first_call && !job.empty() && job == builder.job &&
                            process_start(machine.system) < builder.time &&
                            machine.system.wall_clock() - builder.time < kLatestRank;
  if (!is_late_rank && !has(awaited_tokens, builder.token)) return std::nullopt;
  const Manifest inputs(*rows);
  if (!first_change(machine, inputs, directory).empty()) return std::nullopt;
  auto report = find_row<FailureRow>(*rows).value_or(FailureRow{}).report;
  report.ok = false;
  report.diagnostics = diagnostics_in(*rows);
  report.repairs = repairs_in(*rows);
  return report;
}

}  // namespace torchmend
