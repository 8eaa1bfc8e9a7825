#include "common/rules/quorum/wording.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "common/base/text.h"

namespace ballast::rules {
namespace {

constexpr std::string_view kAcceptOutage = "set quorum.allowFragileDrain: true on the group or its class";

std::string Voters(int count) { return fmt::format("{} voter{}", count, count == 1 ? "" : "s"); }

// Follows the name of a member that does not count.
std::string WhyNotCounted(const Group& group, const Member& member) {
  if (!member.Healthy()) return member.State();
  if (const api::Hold* hold = group.DisruptionHold(member)) {
    return hold->purpose == api::Hold::Purpose::kPreemption ? "was just offered for preemption"
           : hold->purpose == api::Hold::Purpose::kDelete   ? "was just cleared for deletion"
                                                            : "was just cleared for eviction";
  }
  return member.settles ? "is within its settleTime until " + FormatTime(*member.settles) : "is being scaled away";
}

// Words one shortfall.
class Teller {
 public:
  Teller(const Group& group, const Shortfall& shortfall, Departure departure, Leaving leaving)
      : group_(group),
        shortfall_(shortfall),
        member_(*shortfall.member),
        tally_(Count(group).value_or(Tally())),
        scales_(departure == Departure::kScaleDown),
        others_(DescribeUnavailable(group, leaving)) {
    std::vector<std::string> too;
    for (const Member* each : leaving) {
      if (each != &member_ && each->votes && !scales_) too.push_back(each->name);
    }
    if (!too.empty()) others_ += fmt::format("{}{} would go too", others_.empty() ? "" : ", ", JoinSome(too));
  }

  std::string Tell() const {
    switch (shortfall_.reason) {
      case Reason::kStateUnknown:
        return fmt::format("the quorum of group {} cannot be checked: {}", group_.Key(), *group_.unknown);
      case Reason::kSwitchoverInProgress:
        return fmt::format(
            "group {} is moving its primary, and keeps its quorum whole meanwhile. A drain or rollout goes on by "
            "itself afterwards",
            group_.Key());
      case Reason::kSizeUnknown:
        return fmt::format(
            "the quorum of group {} cannot be counted, because no StatefulSet gives its size. Set spec.replicas on the "
            "ReplicaGroup",
            group_.Key());
      case Reason::kOtherDomainUnavailable:
        return fmt::format(
            "group {} may lose only one {} at a time. {} is in {}, and not every unavailable voter is known to be "
            "there too{}",
            group_.Key(), shortfall_.division, member_.name, shortfall_.part.value_or("none"), WayOut());
      case Reason::kFragile:
        return Fragile();
      case Reason::kLastCopy:
        return LastCopy();
      case Reason::kNeededForRecovery:
        return fmt::format(
            "group {} {} its quorum of {} in {} ({}). {} {} but may still be running, and the group may need it to "
            "recover. Repair the group first",
            group_.Key(), member_.Down() ? "lacks" : "is not known to have", tally_.needed, Voters(tally_.voters),
            others_, member_.name, member_.State());
      default:
        return OfNeed(*shortfall_.need);
    }
  }

 private:
  std::string OfNeed(const Need& need) const {
    using enum Need::Kind;
    switch (need.kind) {
      case kQuorum:
      case kAssumedQuorum:
        if (need.members) {
          return fmt::format(
              "group {} would lose quorum: {} of the {} voters in {} would stay healthy and it needs {}{}",
              group_.Key(), shortfall_.staying, need.size, need.name, need.Needed(), WayOut("Add one"));
        }
        return fmt::format("group {} would lose quorum: {} of its {} would stay healthy and it needs {}{}",
                           group_.Key(), shortfall_.staying, Voters(tally_.voters),
                           std::min(need.Needed(), tally_.size - 1), WayOut());
      case kSuccessor:
        return fmt::format("group {} would have no healthy member left that can become its primary{}{}", group_.Key(),
                           need.why.empty() ? "" : ": " + need.why, WayOut("Add one that can be elected"));
      case kShard:
        return (need.Needed() == 1 && !scales_
                    ? fmt::format("{} is the last healthy member of its shard in group {}", member_.name, group_.Key())
                    : fmt::format("group {} would keep {} of the {} copies of {}, and needs {}", group_.Key(),
                                  shortfall_.staying, need.size, need.name, need.Needed())) +
               WayOut("Give each shard a replica");
      case kCopySet:
      case kOtherShards:
        return fmt::format(
            "group {} would keep {} of the {} copies of {}, and needs {}{}{}", group_.Key(), shortfall_.staying,
            need.size, need.name, need.Needed(), WayOut("Give it more copies"),
            others_.empty() && !scales_ && std::ssize(*need.members) < need.size
                ? ". If the application has no room for the missing copies, add a member or ask for fewer"
                : "");
      case kFailover:
        return fmt::format(
            "group {} would keep {} of its {} shards' primaries, and it takes a majority of them to promote a "
            "replica{}",
            group_.Key(), shortfall_.staying, need.size, WayOut("Give it three shards or more"));
      case kWrites:
        return fmt::format(
            "group {} would keep {} of its {} voters that hold data, and a write waits for {}, since {}{}",
            group_.Key(), shortfall_.staying, need.size, need.Needed(), need.why,
            WayOut("Replace its arbiter by a member with data"));
      case kObjection:
        return fmt::format(
            "the application of group {} says that {} must not stop now ({}). A drain or rollout goes on by itself "
            "once that has passed{}",
            group_.Key(), member_.name, need.why,
            shortfall_.for_good ? fmt::format(". If it never will, {}", kAcceptOutage) : "");
      case kCopies:
      case kCaution:
        return fmt::format("group {} releases {} at a time, and {}. {}", group_.Key(),
                           need.spare == 1 ? "one member" : fmt::format("{} members", need.spare), Away(), need.why);
      case kLimit:
        break;
    }
    return fmt::format("group {} has quorum.maxUnavailable: {}{}. Wait for its members, or raise the setting",
                       group_.Key(), need.spare, need.spare == 0 ? "" : " and " + Away());
  }

  std::string Fragile() const {
    return fmt::format(
        "group {} is fragile: it has {} and needs {} for quorum, so it can spare none. {}", group_.Key(),
        Voters(tally_.voters), tally_.needed,
        tally_.size > tally_.needed
            ? fmt::format("It should have {}: let the missing members join, or scale it down", tally_.size)
            : fmt::format("Add members, or {} to release one at a time", kAcceptOutage));
  }

  std::string LastCopy() const {
    const std::string cause = fmt::format("no other member of group {} is known to have a sound copy of its data{}",
                                          group_.Key(), others_.empty() ? "" : " (" + others_ + ")");
    if (!member_.terminating_claim) return cause + ". To remove the application, delete its workload first";
    return fmt::format(
        "its claim {} was deleted and goes when the pod does, and {}. Take a backup, or keep the PersistentVolume by "
        "setting its persistentVolumeReclaimPolicy to Retain, and then override",
        *member_.terminating_claim, cause);
  }

  std::string Away() const {
    if (!others_.empty()) return others_;
    if (tally_.size > tally_.voters) return fmt::format("{} of its members have no vote", tally_.size - tally_.voters);
    return "this would take more, so scale down in smaller steps";
  }

  std::string WayOut(std::string_view growth = "") const {
    if (shortfall_.for_good) return fmt::format(". {}, or {}", growth, kAcceptOutage);
    if (!scales_) {
      return fmt::format("{}. {}", others_.empty() ? "" : " (" + others_ + ")",
                         StillListed(group_, group_.desired_voters).value_or(std::string(kResumesByItself)));
    }
    return others_.empty() ? ". Scale down in smaller steps, and let the application drop each member first"
                           : fmt::format(". Wait for the others ({}), or scale down in smaller steps", others_);
  }

  const Group& group_;
  const Shortfall& shortfall_;
  const Member& member_;
  const Tally tally_;
  const bool scales_;
  std::string others_;  // the other voters that are away, or would be
};

// A StatefulSet replaces its pods in a fixed order, and may never reach the one that its new template would mend.
std::string MendFirst(const Group& group, const Member& member) {
  if (!member.Outdated()) return "";
  const Margin margin(group);
  const auto broken = std::ranges::find_if(group.members, [&](const Member& other) {
    return other.Outdated() && !other.stateful_set->HoldsBack(*other.pod) && other.votes && !other.Healthy() &&
           !other.pod->deleting && !margin.Against(Departure::kDelete, std::array{&other});
  });
  if (broken == group.members.end()) return "";
  return fmt::format(". If the new pod template mends {0}, replace that pod first: kubectl delete pod -n {1} {0}",
                     broken->pod->name, group.ns);
}

}  // namespace

std::string Explain(const Group& group, const Shortfall& shortfall, Departure departure, Leaving leaving) {
  if (group.unusable) return group.unusable->message;
  return Teller(group, shortfall, departure, leaving).Tell() +
         (departure == Departure::kDelete ? MendFirst(group, *shortfall.member) : "");
}

Problem StillListed(const Group& group, std::optional<int> size) {
  if (!group.actual_voters || !size || *size <= 0 || *size >= *group.actual_voters) return std::nullopt;
  const bool etcd = group.probe && group.probe->profile == "etcd";
  return fmt::format(
      "The application lists {} for {} pods. If the others are gone for good, take them off its member list{}",
      Voters(*group.actual_voters), *size, etcd ? " with etcdctl member remove" : "");
}

Problem OutageWithout(const Group& group, const Member& member) {
  std::vector<std::string> causes;
  for (const Need& need : group.needs) {
    if (need.kind == Need::Kind::kCopySet && !need.why.empty() && Includes(need, member)) causes.push_back(need.why);
  }
  if (causes.empty()) return std::nullopt;
  return fmt::format("part of group {} is unavailable while {} is away: {}", group.Key(), member.name,
                     JoinSome(causes));
}

std::string DescribeUnavailable(const Group& group, Leaving except) {
  constexpr std::size_t kMostNamed = 6;
  std::vector<std::string> parts;
  std::set<std::string_view> known;
  for (const Member& member : group.members) {
    if (member.votes && known.insert(member.name).second && !group.Counts(member) &&
        std::ranges::count(except, &member) == 0)
      parts.push_back(member.name + " " + WhyNotCounted(group, member));
  }
  if (parts.size() > kMostNamed) {
    const std::size_t more = parts.size() - kMostNamed;
    parts.resize(kMostNamed);
    parts.push_back(fmt::format("{} more are unavailable", more));
  }
  if (const int missing = group.Voters().value_or(0) - static_cast<int>(known.size()); missing > 0)
    parts.push_back(fmt::format("{} {} no pod", Voters(missing), missing == 1 ? "has" : "have"));
  return Join(parts);
}

}  // namespace ballast::rules
