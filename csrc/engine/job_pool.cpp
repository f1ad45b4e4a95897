#include "engine/job_pool.hpp"

#include "speed/background.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

constexpr std::string_view kReal = "0-";
constexpr std::string_view kAwaited = "1-";
constexpr std::string_view kExpected = "2-";

struct TicketRow {
  static constexpr const char* kTag = "ticket";
  int jobs = 0;
  std::string subject;
  auto fields() { return std::tie(jobs, subject); }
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
    : system_(system), pool_(std::move(pool)), subject_(request.name) {
  // Without ninja, each command of an extension is a build of its own.
  for (const auto& command : request.commands) subject_ += system.digest(join(command, " "));
  if (pool_.prefix.empty()) return;
  file_ = formatted("{}{}{}-{}", pool_.prefix, request.is_guess ? kExpected : kReal, place,
                    system.unique_name());
}

void Ticket::want(int jobs) {
  if (jobs == jobs_) return;
  jobs_ = jobs;
  save();
}

void Ticket::save() {
  try {
    if (!file_.empty()) system_.write(file_, encode_rows({to_row(TicketRow{jobs_, subject_})}));
  } catch (const FileError&) {
    return;  // more jobs may then run for a while, which is no reason to fail a build
  }
}

int Ticket::jobs_allowed() {
  if (!is_awaited_ && lease_ != nullptr && lease_->is_awaited()) {
    is_awaited_ = true;
    system_.remove_tree(file_);
    file_ = formatted("{}{}{}", pool_.prefix, kAwaited, system_.unique_name());
    save();
  }
  if (is_awaited_) return pool_.size;
  int left = pool_.size;
  for (const auto& file : system_.children(path::parent(pool_.prefix), path::name(pool_.prefix))) {
    if (file >= file_) break;
    const auto rows = decode_rows(system_.read(file).value_or("")).value_or(Rows{});
    const auto ticket = find_row<TicketRow>(rows).value_or(TicketRow{});
    if (ticket.subject == subject_) throw Withdrawn();
    left -= ticket.jobs;
  }
  return std::max(left, 0);
}

bool Ticket::wait_for_turn(Lease& lease) {
  while (jobs_allowed() == 0) system_.sleep(kPoolPoll);
  lease_ = &lease;
  return lease.acquire_for_guess();
}

}  // namespace torchmend
