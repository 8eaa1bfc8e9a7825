#include "common/rules/operations/rollout.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "common/base/text.h"
#include "common/rules/quorum/destinations.h"
#include "common/rules/quorum/disruption.h"

namespace ballast::rules {
namespace {

using MemberList = std::vector<const Member*>;

// Why the StatefulSet's pods are another's to replace.
Problem RolledByAnother(const Group& group, const kube::StatefulSet& set) {
  const auto since = [&](const std::string& why) { return fmt::format("StatefulSet {} {}", set.name, why); };
  if (!set.owner.empty()) return since("belongs to " + set.owner);
  const std::string_view manager = set.labels.Get("app.kubernetes.io/managed-by");
  if (group.run_by_operator || manager.find("operator") != std::string_view::npos)
    return since("is run by an operator");
  if (set.labels.Has("rollout-group")) return since("has the label rollout-group of Grafana's rollout-operator");
  if (!set.on_delete) return since("rolls by itself, since its updateStrategy is not OnDelete");
  return std::nullopt;
}

bool AwaitsReplacement(const Group& group, const Member& member) {
  return IsOutdated(member) && !member.pod->deleting && !member.stateful_set->deleting &&
         !RolledByAnother(group, *member.stateful_set);
}

std::string NamesOf(const MemberList& members) {
  std::vector<std::string> names(members.size());
  std::ranges::transform(members, names.begin(), &Member::name);
  return JoinSome(std::move(names));
}

class RolloutPlanner {
 public:
  RolloutPlanner(const Topology& topology, const Group& group, const VolumeAffinities& affinity_of,
                 const std::vector<kube::BudgetPtr>& budgets)
      : topology_(topology), group_(group), affinity_of_(affinity_of), budgets_(budgets) {}

  Proposal Plan() && {
    for (const Member& member : group_.members) {
      if (!member.stateful_set || member.scaled_away) continue;
      if (AwaitsReplacement(group_, member)) {
        outdated_.push_back(&member);
      } else {
        others_.push_back(&member);
      }
    }
    if (outdated_.empty()) {
      SumUp();
    } else {
      proposal_.complaint = "outdated: " + NamesOf(outdated_);
      if (!MustHoldStill() && !TakeBroken() && !AwaitsOthers()) TakeHealthy();
    }
    return std::move(proposal_);
  }

 private:
  bool Say(Stage stage, std::string message) {
    proposal_.report = {stage, std::move(message)};
    return true;
  }

  bool Manages(const Member& member) const { return !RolledByAnother(group_, *member.stateful_set); }

  void SumUp() {
    const bool asked = group_.scheduling_class && group_.scheduling_class->rollout;
    const auto foreign = std::ranges::find_if(others_, [](const Member* each) { return IsOutdated(*each); });
    if (asked && foreign != others_.end() && !Manages(**foreign)) {
      Say(Stage::kNotManaged, fmt::format("{} is outdated, and Ballast leaves it alone: {}", (*foreign)->name,
                                          *RolledByAnother(group_, *(*foreign)->stateful_set)));
    } else if (std::ranges::any_of(others_, [&](const Member* each) { return asked || Manages(*each); })) {
      const auto unseen = [](const Member* each) { return !each->stateful_set->observed; };
      if (std::ranges::any_of(others_, unseen)) {
        Say(Stage::kStateUnknown, "the StatefulSet controller has not seen the last change yet");
      } else if (!LastStepFailed()) {
        Say(Stage::kUpToDate, "no pod is waiting to be replaced");
      }
    }
  }

  // The last step leaves no outdated pod, however it ends.
  bool LastStepFailed() {
    const auto& last = group_.operations.last;
    if (!last || last->kind != api::OperationKind::kRollout || last->result != api::OperationResult::kTimedOut)
      return false;
    return std::ranges::any_of(others_, [&](const Member* each) {
      return !each->Healthy() && std::ranges::count(last->members, each->name) > 0 && Halt(*each);
    });
  }

  bool Halt(const Member& member) {
    std::string message = fmt::format(
        "{} {}. The rollout goes on by itself once it is healthy, or once a mistake in the pod template is corrected",
        member.name, member.State());
    if (const MemberList broken = Broken(); !broken.empty()) {
      message += fmt::format(". If it needs {0} to recover, replace that pod: kubectl delete pod -n {1} {0}",
                             broken.front()->name, group_.ns);
    }
    return Say(Stage::kHalted, std::move(message));
  }

  bool MustHoldStill() {
    if (group_.unusable) return Say(Stage::kUnsettled, group_.unusable->message);
    if (group_.stopping) return Say(Stage::kUnsettled, "the application is being stopped");
    for (const Member& member : group_.members) {
      if (member.stateful_set && !member.stateful_set->observed)
        return Say(Stage::kUnsettled, "the StatefulSet controller has not seen the last change yet");
      if (member.pod && member.stateful_set && (member.scaled_away || member.pod->deleting))
        return Say(Stage::kUnsettled, member.name + (member.scaled_away ? " is being scaled away" : " is terminating"));
    }
    // A bad template must not reach a second member, not even one that is down for the moment.
    return std::ranges::any_of(others_, [&](const Member* each) {
      return each->pod && !each->Healthy() && !IsOutdated(*each) && Manages(*each) && Halt(*each);
    });
  }

  // Lowest ordinal first, since OrderedReady makes no pod while an earlier one is not Ready. A pod on a node that is
  // away would only stay Terminating.
  MemberList Broken() const {
    MemberList broken = outdated_;
    std::erase_if(broken, [&](const Member* each) {
      constexpr std::array kMendable{Health::kUnscheduled, Health::kStopped, Health::kNotReady, Health::kUnhealthy};
      return std::ranges::count(kMendable, each->health) == 0 || !each->Down();
    });
    std::ranges::sort(broken, {}, [](const Member* each) { return std::pair(Leads(*each), each); });
    return broken;
  }

  bool TakeBroken() {
    const MemberList broken = Broken();
    if (broken.empty()) return false;
    // Without a quorum, no new pod could become healthy alone.
    const auto tally = Count(group_);
    if (!Take(broken, tally && tally->healthy + 1 < tally->quorum)) {
      Say(Stage::kCannotSpare,
          fmt::format(
              "{0}. If the new pod template mends {1}, replace that pod yourself: kubectl delete pod -n {2} {1}",
              *obstacle_, broken.front()->name, group_.ns));
    }
    return true;
  }

  bool AwaitsOthers() {
    if (group_.unknown) return Say(Stage::kUnsettled, *group_.unknown);
    if (group_.handover.unsettled) return Say(Stage::kUnsettled, *group_.handover.unsettled);
    for (const Member* member : others_) {
      if (!member->pod) return Say(Stage::kUnsettled, member->name + " has no pod. See its StatefulSet's events");
      if (!member->settles) continue;
      return Say(Stage::kUnsettled,
                 fmt::format("{} is within its settleTime until {}", member->name, FormatTime(*member->settles)));
    }
    // In an election, any member may be about to lead.
    if (!group_.handover.unsupported && group_.Primary() == nullptr && group_.probe)
      return Say(Stage::kUnsettled, "no member is the primary now");
    return false;
  }

  void TakeHealthy() {
    MemberList healthy = outdated_;
    std::erase_if(healthy, [](const Member* each) { return !each->Healthy(); });
    std::ranges::reverse(healthy);
    MemberList standbys = healthy;
    std::erase_if(standbys, [](const Member* each) { return Leads(*each); });
    if (standbys.empty() && healthy.size() < outdated_.size()) {
      const Member& away = **std::ranges::find_if_not(outdated_, &Member::Healthy);
      Say(Stage::kUnsettled, away.name + " " + away.State());
      return;
    }
    const auto hands_over = [&](const Member* each) { return CanHandOver(group_, *each); };
    if (standbys.empty() && std::ranges::any_of(healthy, hands_over)) {
      proposal_.switch_over = true;
      proposal_.action = fmt::format("move the primary away from {}, and then evict that pod", group_.Primary()->name);
      return;
    }
    const bool taken = standbys.empty() ? Take(healthy, false) : TakeStandbys(standbys);
    if (!taken) Say(Stage::kCannotSpare, *obstacle_);
  }

  // The primary's domain comes last.
  bool TakeStandbys(const MemberList& standbys) {
    if (group_.quorum.one_domain_at_a_time.value_or("").empty()) return Take(standbys, false);
    const Member* primary = group_.Primary();
    std::map<std::pair<bool, std::optional<std::string>>, MemberList> domains;
    for (const Member* member : standbys)
      domains[{primary != nullptr && member->domain == primary->domain, member->domain}].push_back(member);
    return std::ranges::any_of(domains,
                               [&](const auto& each) { return Take(each.second, each.first.second.has_value()); });
  }

  // Proposes the first of these that may go, or all that may go together.
  bool Take(const MemberList& members, bool together) {
    Departures departures(group_, budgets_);
    for (const Member* member : members) {
      Problem why = member->Healthy() ? CannotReturn(*member) : std::nullopt;
      if (!why) why = departures.Take(*member);
      if (!why) proposal_.evict.push_back(member);
      if (!why && !together) break;
      if (!obstacle_) obstacle_ = std::move(why);
    }
    proposal_.action = "evict " + NamesOf(proposal_.evict);
    return !proposal_.evict.empty();
  }

  Problem CannotReturn(const Member& member) const {
    const WayBack way = FindWayBack(topology_, group_, member, affinity_of_);
    if (way.none) return fmt::format("{} cannot go now: {}", member.name, way.none->message);
    if (!way.waits_for || TakesPods(topology_.At(*topology_.Find(*way.waits_for)))) return std::nullopt;
    return fmt::format("only {} could take the new pod of {}, and it is cordoned or not Ready", *way.waits_for,
                       member.name);
  }

  const Topology& topology_;
  const Group& group_;
  const VolumeAffinities& affinity_of_;
  const std::vector<kube::BudgetPtr>& budgets_;
  MemberList outdated_;  // that Ballast is to replace
  MemberList others_;    // the rest of the StatefulSets' members
  Problem obstacle_;     // the first that was met
  Proposal proposal_;
};

}  // namespace

bool IsOutdated(const Member& member) {
  return member.pod && member.stateful_set && !member.scaled_away && member.pod->owner_kind == "StatefulSet" &&
         member.stateful_set->Outdates(*member.pod);
}

bool HasRolloutWork(const Group& group) {
  return std::ranges::any_of(group.members, [&](const Member& member) { return AwaitsReplacement(group, member); });
}

Proposal ProposeRollout(const Topology& topology, const Group& group, const VolumeAffinities& affinity_of,
                        const std::vector<kube::BudgetPtr>& budgets) {
  return RolloutPlanner(topology, group, affinity_of, budgets).Plan();
}

}  // namespace ballast::rules
