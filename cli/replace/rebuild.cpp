#include "cli/replace/rebuild.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/cluster/details.h"
#include "cli/cluster/installation.h"
#include "cli/replace/etcd_seat.h"
#include "cli/replace/safety.h"
#include "common/base/clock.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "common/rules/primary/switchover.h"
#include "common/rules/quorum/root_cause.h"

namespace ballast::cli {
namespace {

constexpr const char* kNoSwitchover =
    "it is the primary, and Ballast has no switchover for it now. Move the primary to another member first";

bool RefusedFor(const Status& answer, rules::Reason reason) {
  return !answer && answer.error().message.find(fmt::format("Reason: {}", Name(reason))) != std::string::npos;
}

// Of this very object, and not of a later one with its name.
Status DeleteExactly(const kube::Client& api, const kube::Resource& kind, const kube::Object& object,
                     bool dry_run = false) {
  Json options{{"preconditions", {{"uid", object.uid}}}};
  if (dry_run) options["dryRun"] = Json::array({"All"});
  const Status deleted = api.Delete({kind, object.ns, object.name}, Dump(options));
  return !deleted && deleted.error().NotFound() ? Status() : deleted;
}

// Null removes the record. It fails if the StatefulSet has changed, so two runs cannot both begin.
Status WriteRecord(const kube::Client& api, const kube::StatefulSet& set, const Json& value) {
  return api.Patch({kube::kStatefulSets, set.ns, set.name},
                   Dump({{"metadata",
                          {{"resourceVersion", set.resource_version},
                           {"annotations", {{std::string(api::kReplacingAnnotation), value}}}}}}));
}

Obstacles AwaitingAnswers(const std::string& member) {
  return {fmt::format("the peers of {} are checked once more", member)};
}

// The stored answers stop changing while the extender is down.
Problem AnswersMayBeStale(const ClusterView& cluster, const std::string& ns) {
  const rules::WebhookCoverage coverage = cluster.CoverageOf(ns).evictions;
  if (coverage == rules::WebhookCoverage::kNoWebhook || coverage == rules::WebhookCoverage::kNamespaceNotSelected)
    return "Ballast's webhook does not cover its namespace, so its peers cannot be asked now. See kubectl ballast "
           "doctor";
  const Status answered = ProbeEvictions(cluster.Api(), ns);
  if (answered) return std::nullopt;
  return fmt::format("its peers cannot be asked now ({}). See kubectl ballast doctor", answered.error().message);
}

// Nothing makes volumes for a class of disks that were prepared by hand.
Problem NoSpareVolume(const ClusterView& cluster, const std::string& storage_class, const std::string& leaves) {
  if (storage_class.empty() || leaves.empty()) return std::nullopt;
  bool by_hand = false;
  cluster.Visit({kube::kStorageClasses, "", "", "metadata.name=" + storage_class},
                [&](JsonView json) { by_hand = json["provisioner"].Text() == "kubernetes.io/no-provisioner"; });
  if (!by_hand) return std::nullopt;
  bool found = false;
  cluster.Visit({kube::kVolumes}, [&](JsonView json) {
    if (found || json["spec"]["storageClassName"].Text() != storage_class || json["spec"]["claimRef"]) return;
    const kube::NodeSelector reach = kube::ParseVolume(json).node_affinity;
    found = std::ranges::any_of(cluster.Nodes()->Nodes(), [&](const kube::NodePtr& node) {
      return node->name != leaves && reach.Matches(node->name, node->labels);
    });
  });
  if (found) return std::nullopt;
  return fmt::format("StorageClass {} has no provisioner, and no free PersistentVolume on another node. Add one first",
                     storage_class);
}

}  // namespace

struct Rebuild::Found {
  GroupView view;
  std::size_t place = 0;
  std::optional<api::Replacement> record;  // of this member

  const rules::Member& Member() const { return view.group.members[place]; }
};

std::optional<Rebuild::Found> Rebuild::Find(const ClusterView& cluster) const {
  std::optional<Found> found;
  for (GroupView& view : AssessGroups(cluster, ns_)) {
    const auto member = std::ranges::find(view.group.members, member_, &rules::Member::name);
    // Of several groups, one that asks its members knows more.
    if (member == view.group.members.end() || (found && !view.group.probe)) continue;
    auto record = member->stateful_set ? api::ReplacementOn(*member->stateful_set) : std::nullopt;
    if (record && record->member != member_) record.reset();
    const auto place = static_cast<std::size_t>(member - view.group.members.begin());
    found = Found{std::move(view), place, std::move(record)};
  }
  return found;
}

Problem Rebuild::Prepare(const ClusterView& cluster, const Found& found, api::Replacement& replacement) const {
  const rules::Group& group = found.view.group;
  const rules::Member& member = found.Member();
  if (Problem why = NotReplaceable(group, member)) return why;
  if (Problem why = DataMustStay(group, member)) return why;
  replacement = {member_, leaves_};
  for (const std::string& name : OwnClaims(member)) {
    const auto claim = cluster.Find<DetailedClaim>(ns_, name);
    if (!claim) continue;
    if (Problem why = NoSpareVolume(cluster, claim->storage_class, leaves_)) return why;
    replacement.claims[name] = claim->uid;
    if (const Status tried = DeleteExactly(cluster.Api(), kube::kClaims, *claim, true); !tried)
      return tried.error().message;
  }
  if (Problem why = NowhereToGo(*cluster.Nodes(), group, member, replacement, cluster.VolumesIn(ns_))) return why;
  if (Problem why = AnswersMayBeStale(cluster, ns_)) return why;
  if (const Status tried = DeleteExactly(cluster.Api(), kube::kPods, *member.pod, true); !tried)
    return tried.error().message;
  if (group.probe->profile == "etcd") {
    if (Problem why = FindEtcdSeat(cluster.Api(), found.view, member, replacement)) return why;
  }
  // This also puts it to the pod's budget. That its old volumes leave it no way back is the point.
  const Status tried = cluster.Api().TryEviction(*member.pod);
  if (!tried && !RefusedFor(tried, rules::Reason::kNoWayBack) &&
      !RefusedFor(tried, rules::Reason::kSwitchoverInProgress))
    return tried.error().message;
  const Problem stays = member.primary ? rules::NoSwitchover(group) : std::nullopt;
  return stays ? Problem(fmt::format("{} ({})", kNoSwitchover, *stays)) : std::nullopt;
}

Rebuild::Outlook Rebuild::Foresee(const ClusterView& cluster) const {
  Outlook outlook{ns_, member_};
  if (const kube::PodPtr pod = cluster.Pod(ns_, member_)) {
    outlook.node = pod->node;
    outlook.claims = pod->claims;
  }
  const std::optional<Found> found = Find(cluster);
  if (!found) {
    outlook.refusal =
        "it is in no ReplicaGroup, so its claims may hold the only copy. Let Ballast look after its application, or "
        "move the data yourself";
    return outlook;
  }
  outlook.group = found->view.group.name;
  outlook.claims = OwnClaims(found->Member());
  outlook.primary = found->Member().primary;
  outlook.resumed = found->record.has_value();
  if (outlook.resumed) return outlook;
  for (const kube::StatefulSetPtr& set : found->view.facts.sets) {
    const auto other = api::ReplacementOn(*set);
    if (!other) continue;
    // One that leaves the same node is finished first, by the same run.
    if (leaves_.empty() || other->leaves != leaves_)
      outlook.refusal = other->member + " of its group is still being replaced. Run replace for it to finish that";
    return outlook;
  }
  api::Replacement replacement;
  outlook.refusal = Prepare(cluster, *found, replacement);
  return outlook;
}

// Each write of the record has the extender ask the members again.
Result<Obstacles> Rebuild::Record(const ClusterView& cluster, const rules::Member& member,
                                  api::Replacement replacement) {
  replacement.asked = FormatMicroTime(WallNow());
  const Status written = WriteRecord(cluster.Api(), *member.stateful_set, api::ReplacementJson(replacement));
  if (!written) return written.error();
  asked_ = true;
  return AwaitingAnswers(member_);
}

// The eviction of a primary is refused while Ballast moves the role, and that is all that is wanted of it.
Result<Obstacles> Rebuild::HandOver(const ClusterView& cluster, const rules::Member& primary) {
  constexpr Duration kStatusCatchesUp = 30s;
  if (RefusedFor(cluster.Api().TryEviction(*primary.pod), rules::Reason::kSwitchoverInProgress)) {
    unmoved_since_.reset();
    const Status asked = cluster.Api().Evict(*primary.pod);
    if (!asked && asked.error().Forbidden()) return asked.error();
  } else if (!unmoved_since_) {
    unmoved_since_ = MonoNow();
  } else if (MonoNow() > *unmoved_since_ + kStatusCatchesUp) {
    gave_up_ = fmt::format("{}: {}", member_, kNoSwitchover);
    return Obstacles();
  }
  return Obstacles{member_ + " is the primary, and that role moves first"};
}

Result<Obstacles> Rebuild::Discard(const ClusterView& cluster, const Found& found, Session& session) {
  const rules::Member& member = found.Member();
  std::vector<std::shared_ptr<const kube::Claim>> standing;
  for (const auto& [name, uid] : found.record->claims) {
    if (auto claim = cluster.Find<kube::Claim>(ns_, name); claim && claim->uid == uid && !claim->deleting)
      standing.push_back(std::move(claim));
  }
  // A deleted claim stays for as long as a pod that has a node uses it.
  const bool in_use = member.pod && !member.pod->node.empty() && !member.pod->deleting;
  if (standing.empty() && !in_use) return Obstacles{fmt::format("the old claims of {} are being removed", member_)};
  if (const Problem why = AnswersMayBeStale(cluster, ns_)) return Obstacles{*why};
  // If another run has asked since, the answers to that are newer still.
  if (asked_ && found.view.facts.group->status.answered_after != found.record->asked) return AwaitingAnswers(member_);
  const bool fresh = std::exchange(asked_, false);
  const Problem stays = DataMustStay(found.view.group, member);
  if (std::exchange(unconfirmed_, false) && stays) {
    if (const Status ended = WriteRecord(cluster.Api(), *member.stateful_set, nullptr); !ended) return ended.error();
    gave_up_ = fmt::format("{}: {}", member_, *stays);
    return Obstacles();
  }
  if (member.primary) {
    Result<Obstacles> outcome = HandOver(cluster, member);
    // While it has all its claims, nothing has happened that a later run would have to finish.
    if (gave_up_ && standing.size() == found.record->claims.size()) {
      if (const Status ended = WriteRecord(cluster.Api(), *member.stateful_set, nullptr); !ended) return ended.error();
    }
    return outcome;
  }
  if (stays) return Obstacles{*stays};
  if (!fresh) return Record(cluster, member, *found.record);

  if (!found.record->etcd_id.empty()) {
    if (const Status renewed = RenewEtcdSeat(cluster.Api(), found.view, *found.record); !renewed)
      return renewed.error().Within("etcd has yet to forget the old " + member_ + " and expect the new one");
  }
  for (const auto& claim : standing) {
    if (const Status deleted = DeleteExactly(cluster.Api(), kube::kClaims, *claim); !deleted) return deleted.error();
    session.Note("deleted the claim " + claim->name, member_);
  }
  if (in_use) {
    if (const Status deleted = DeleteExactly(cluster.Api(), kube::kPods, *member.pod); !deleted) return deleted.error();
    session.Note("deleted its pod on " + member.pod->node, member_);
  }
  return Obstacles{fmt::format("the old claims of {} are being removed", member_)};
}

Result<Obstacles> Rebuild::AwaitReturn(const ClusterView& cluster, const Found& found, Session& session) {
  const rules::Group& group = found.view.group;
  const rules::Member& member = found.Member();
  for (const std::string& name : OwnClaims(member)) {
    if (cluster.Find<kube::Claim>(ns_, name)) continue;
    // A pod that was made while the old claim was still there may never get a new one.
    if (member.pod && member.pod->AwaitsNode()) {
      if (const Status deleted = DeleteExactly(cluster.Api(), kube::kPods, *member.pod); !deleted)
        return deleted.error();
    }
    return Obstacles{fmt::format("{} has no new claim yet", member_)};
  }
  if (const auto root = rules::FindRootCause(*cluster.Nodes(), group, member, cluster.VolumesIn(ns_)))
    return Obstacles{fmt::format("{} {} ({})", member_, root->cause, root->remedy)};
  if (const Problem why = NotCaughtUp(group, member)) return Obstacles{member_ + " " + *why};
  // The write may take effect although its reply is lost, and the member must not then be replaced again.
  finishing_ = true;
  if (const Status ended = WriteRecord(cluster.Api(), *member.stateful_set, nullptr); !ended) return ended.error();
  if (member.pod->node == found.record->leaves) {
    gave_up_ = fmt::format("{} was rebuilt, but on {} again. Cordon that node, and run this command again", member_,
                           member.pod->node);
  } else {
    session.Note(fmt::format("runs on {} with new volumes, and has caught up", member.pod->node), member_);
  }
  return Obstacles();
}

Result<Obstacles> Rebuild::Advance(const ClusterView& cluster, Session& session) {
  const std::optional<Found> found = Find(cluster);
  if (!found) return Obstacles{member_ + " is no longer a member of a group"};
  const rules::Member& member = found->Member();
  if (found->record) {
    begun_ = true;
    const bool old_remains = std::ranges::any_of(found->record->claims, [&](const auto& old) {
      const auto claim = cluster.Find<kube::Claim>(ns_, old.first);
      return claim && claim->uid == old.second;
    });
    return old_remains ? Discard(cluster, *found, session) : AwaitReturn(cluster, *found, session);
  }
  // Only one replacement was agreed to.
  if (begun_) {
    if (!finishing_) gave_up_ = fmt::format("someone else has finished or called off the replacement of {}", member_);
    return Obstacles();
  }
  for (const kube::StatefulSetPtr& set : found->view.facts.sets) {
    if (const auto other = api::ReplacementOn(*set)) return Obstacles{other->member + " is still being replaced"};
  }
  // The plan would have been refused for this, had it been known a moment sooner.
  if (const Problem why = DataMustStay(found->view.group, member)) {
    gave_up_ = fmt::format("{}: {}", member_, *why);
    return Obstacles();
  }
  api::Replacement replacement;
  if (const Problem why = Prepare(cluster, *found, replacement)) return Obstacles{fmt::format("{}: {}", member_, *why)};
  Result<Obstacles> begun = Record(cluster, member, std::move(replacement));
  unconfirmed_ = asked_;
  return begun;
}

Result<Obstacles> Rebuild::Run(Session& session, Duration timeout) {
  Result<Obstacles> outcome =
      Poll(session, timeout, [&](const ClusterView& cluster) { return Advance(cluster, session); });
  if (outcome && gave_up_) return Obstacles{*gave_up_};
  return outcome;
}

}  // namespace ballast::cli
