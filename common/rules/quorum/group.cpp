#include "common/rules/quorum/group.h"

#include <algorithm>
#include <set>

namespace ballast::rules {
namespace {

// A member whose pod is away is still a voter, and a setup Job's pod is none yet.
int KnownVoters(const Reading& reading) {
  return static_cast<int>(std::ranges::count_if(
      reading.members, [](const Member& member) { return member.votes && member.health != Health::kSettingUp; }));
}

std::string_view WorkloadOf(const Member& member) {
  if (member.stateful_set) return member.stateful_set->name;
  return member.pod && !member.pod->owner_name.View().empty() ? member.pod->Workload() : member.name;
}

}  // namespace

void Member::MarkUnhealthy(std::string why) {
  if (Down()) return;
  health = Health::kUnhealthy;
  detail = std::move(why);
}

void Member::MarkUnknown(std::string why) {
  if (!Healthy()) return;
  health = Health::kUnknown;
  detail = std::move(why);
}

std::string Member::State() const {
  switch (health) {
    case Health::kHealthy:
      return "is healthy";
    case Health::kAbsent:
      return "has no pod";
    case Health::kUnscheduled:
      return "is waiting for a node";
    case Health::kSettingUp:
      return "is being set up";
    case Health::kTerminating:
      return "is terminating";
    case Health::kMarkedForDisruption:
      return "is about to be removed";
    case Health::kNodeGone:
      return "is on a node that no longer exists";
    case Health::kNodeNotReady:
      return "is on a node that is not Ready";
    case Health::kStopped:
      return pod && pod->cannot_pull ? "cannot pull its image" : "is not running";
    case Health::kNotReady:
      return "is not Ready";
    case Health::kUnhealthy:
    case Health::kUnknown:
      break;
  }
  return detail;
}

const Member* Reading::FindPod(std::string_view uid) const {
  const auto found =
      std::ranges::find_if(members, [uid](const Member& member) { return member.pod && member.pod->uid == uid; });
  return found == members.end() ? nullptr : &*found;
}

bool Reading::OneWorkload() const {
  std::set<std::string_view> workloads;
  for (const Member& member : members) {
    if (member.TakesSeat()) workloads.insert(WorkloadOf(member));
  }
  return workloads.size() <= 1;
}

const Member* Reading::Primary() const {
  const auto found = std::ranges::find_if(members, &Member::primary);
  return found == members.end() ? nullptr : &*found;
}

const api::Hold* Group::DisruptionHold(const Member& member) const {
  const auto found = std::ranges::find_if(holds, [&](const api::Hold& hold) {
    return member.pod && hold.uid == member.pod->uid && hold.purpose != api::Hold::Purpose::kBinding;
  });
  return found == holds.end() ? nullptr : &*found;
}

bool Group::Counts(const Member& member) const {
  // Nothing will refuse the delete of one that is being scaled away.
  return member.Healthy() && !member.scaled_away && !member.settles && DisruptionHold(member) == nullptr;
}

std::optional<int> Reading::Voters() const {
  // Without a desired size, each member that went would lower the bar for the next.
  if (actual_voters || !desired_voters) return actual_voters;
  return std::max(*desired_voters, KnownVoters(*this));
}

int Reading::PlannedVoters() const { return desired_voters.value_or(actual_voters.value_or(KnownVoters(*this))); }

int Group::DomainCap() const {
  const int voters = PlannedVoters();
  return std::max(1, std::min(voters - min_healthy.Of(voters), quorum.max_per_domain.value_or(voters)));
}

}  // namespace ballast::rules
