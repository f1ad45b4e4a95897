#include "engine/job_pool.hpp"

#include "speed/background.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

constexpr Nanoseconds kSharePoll = 50 * kMillisecond;
constexpr std::string_view kReal = "0-";
constexpr std::string_view kAwaited = "1-";
constexpr std::string_view kExpected = "2-";

struct TicketRow {
  static constexpr const char* kTag = "ticket";
  Demand demand;
  std::string subject;
  auto fields() { return std::tie(demand.jobs, subject, demand.used, demand.promised); }
};

}  // namespace

JobPool own_pool(Store& store) {
  try {
    const auto name = formatted("pool-{}-{}-", store.system.self().host, owner_name(store.system));
    return {path::join(store.folder("work"), name)};
  } catch (const FileError&) {
    return {};
  }
}

Ticket::Ticket(System& system, JobPool pool, const Request& request, const std::string& place)
    : system_(system),
      pool_(std::move(pool)),
      subject_(request.name),
      is_guess_(request.is_guess),
      is_awaited_(!request.is_guess) {
  // Without ninja, each command of an extension is a build of its own.
  for (const auto& command : request.commands) subject_ += system.digest(join(command, " "));
  if (pool_.prefix.empty()) return;
  file_ = formatted("{}{}{}-{}", pool_.prefix, request.is_guess ? kExpected : kReal, place,
                    system.unique_name());
}

void Ticket::want(Demand demand) {
  // Rounded, so that the file is seldom written.
  constexpr std::int64_t kStep = 64 * kMegabyte;
  demand.used -= demand.used % kStep;
  demand.promised -= demand.promised % kStep;
  if (to_row(TicketRow{demand}) == to_row(TicketRow{demand_})) return;
  demand_ = demand;
  save();
}

void Ticket::save() {
  try {
    if (!file_.empty()) system_.write(file_, encode_rows({to_row(TicketRow{demand_, subject_})}));
  } catch (const FileError&) {
    return;  // more jobs may then run for a while, which is no reason to fail a build
  }
}

Share Ticket::share() {
  if (!is_awaited_ && lease_ != nullptr && lease_->is_awaited()) {
    is_awaited_ = true;
    system_.remove_tree(file_);
    file_ = formatted("{}{}{}", pool_.prefix, kAwaited, system_.unique_name());
    save();
  }
  Share share{is_guess_ ? pool_.size : std::numeric_limits<int>::max()};
  if (file_.empty()) return share;
  for (const auto& file : system_.children(path::parent(pool_.prefix), path::name(pool_.prefix))) {
    const bool is_ahead = file < file_;
    if (file == file_ || !(is_ahead || starts_with(file.substr(pool_.prefix.size()), kExpected)))
      continue;
    const auto rows = decode_rows(system_.read(file).value_or("")).value_or(Rows{});
    const auto [demand, subject] = find_row<TicketRow>(rows).value_or(TicketRow{});
    if (!is_ahead) {
      share.reclaimable += demand.used;
      continue;
    }
    if (!is_awaited_ && subject == subject_) throw Withdrawn();
    if (!is_awaited_) share.jobs -= demand.jobs;
    share.ahead.used += demand.used;
    share.ahead.promised += demand.promised;
  }
  return share;
}

bool Ticket::wait_for_turn(Lease& lease) {
  while (share().jobs <= 0) system_.sleep(kSharePoll);
  lease_ = &lease;
  return lease.acquire_for_guess();
}

}  // namespace torchmend
