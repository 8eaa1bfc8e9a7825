#include <fmt/core.h>

#include <algorithm>

#include "common/api/names.h"
#include "common/api/or_null.h"
#include "common/groups/derive.h"
#include "common/groups/pod_sets/pod_sets.h"
#include "common/groups/workloads.h"
#include "common/profiles/member_list.h"
#include "extender/cluster/read_through.h"
#include "extender/controllers/controller.h"
#include "extender/controllers/slips.h"

namespace ballast::extender {
namespace {

// Writes the fields that Ballast owns into a group's JSON, and leaves those that a user has added.
void WriteOurs(Json& group, const groups::DerivedGroup& derived) {
  const api::ReplicaGroup& wanted = derived.wanted;
  const api::GroupSpec& spec = wanted.spec;
  Json owners;
  for (const groups::Workload& owner : derived.owners) {
    owners.push_back({{"apiVersion", owner.Kind().api_version},
                      {"kind", owner.Kind().kind},
                      {"name", owner.Object().name},
                      {"uid", owner.Object().uid}});
  }
  Json annotations;
  for (const std::string_view key :
       {api::kWorkloadAnnotation, api::kStatefulSetsAnnotation, api::kJoinedByAnnotation, groups::kPodSetsAnnotation})
    annotations[key] = api::OrNull(std::string(wanted.annotations.Get(key)));
  group.merge_patch({{"spec", {{"selector", nullptr}}}});
  group.merge_patch({{"apiVersion", kube::kReplicaGroups.api_version},
                     {"kind", kube::kReplicaGroups.kind},
                     {"metadata",
                      {{"name", wanted.name},
                       {"labels", {{api::kFoundByLabel, wanted.labels.Get(api::kFoundByLabel)}}},
                       {"annotations", annotations},
                       {"ownerReferences", owners}}},
                     {"spec",
                      {{"className", spec.class_name},
                       {"profile", spec.profile},
                       {"selector", spec.selector ? Json::parse(kube::LabelSelectorJson(*spec.selector)) : Json()},
                       {"targetName", api::OrNull(spec.target_name)},
                       {"replicaSet", api::OrNull(spec.replica_set)},
                       {"probe", {{"secretName", api::OrNull(spec.probe.secret_name)}}}}}});
  if (group["spec"]["probe"].empty()) group["spec"].erase("probe");
}

class Discovery final : public Controller {
 public:
  explicit Discovery(const Context& context)
      : Controller(context, {.name = "automatic groups", .threads = 4, .retry = 200ms}) {
    caches_.sets.OnChange([this](const auto& before, const auto& after) {
      // Its status changes with every pod, and is nothing to us.
      if (SameSpec(before, after) && before->annotations == after->annotations && before->labels == after->labels)
        return;
      queue_.Add(groups::KeyOf({after ? after : before}));
    });
    for (auto& objects : caches_.operator_objects) {
      objects.OnChange([this](const auto& before, const auto& after) {
        queue_.Add(groups::KeyOf({nullptr, after ? after : before}));
        // Its StatefulSets stand for themselves only while it does not exist, and its pod sets take its class.
        if ((!before || !after || before->annotations != after->annotations) && caches_.Loaded())
          ReviewWorkloads((after ? after : before)->ns);
      });
    }
    caches_.pods.OnChange([this](const auto& before, const auto& after) {
      for (const kube::PodPtr& pod : {before, after}) {
        if (!pod || !groups::NamesAClass(*pod)) continue;
        for (const std::string& key : groups::PossibleOwners(view_.Profiles(), *pod)) queue_.Add(key);
      }
    });
    caches_.namespaces.OnChange([this](const auto& before, const auto& after) {
      if (before && after && (before->labels != after->labels || before->annotations != after->annotations))
        ReviewWorkloads(after->name);
    });
    caches_.application_profiles.OnChange([this](const auto& before, const auto& after) {
      if (!SameSpec(before, after)) ReviewAll();
    });
    caches_.groups.OnChange([this](const auto& before, const auto& after) { OnGroupChange(before, after); });
    view_.OnReport([this](const std::string& group) { OnReport(group); });
  }

  void ReviewAll() override {
    ReviewWorkloads("");
    for (const api::GroupPtr& group : caches_.groups.All()) Review(*group);
  }

 private:
  // The workload is none if it does not exist.
  struct Derivation {
    std::optional<groups::Workload> workload;
    std::vector<groups::DerivedGroup> groups;
  };

  void OnGroupChange(const api::GroupPtr& before, const api::GroupPtr& after) {
    if (before && after && before->generation == after->generation && groups::UpToDate(*before, *after)) return;
    for (const api::GroupPtr& group : {before, after}) {
      if (!group) continue;
      Review(*group);
      // A written group takes the place of automatic ones, and gives it back. The queue holds this key once.
      if (!group->Automatic()) queue_.Add(group->ns, 100ms);
    }
  }

  // Another StatefulSet may have the same cluster id, or the pod of a listed member that did not answer.
  void OnReport(const std::string& group) {
    const api::GroupPtr stored = caches_.groups.Get(group);
    const profiles::ReportPtr report = stored ? view_.ReportOf(*stored) : nullptr;
    if (report && report->cluster_id && (!report->member_list || !profiles::Unanswered(*report).empty()))
      Review(*stored);
  }

  void Review(const api::ReplicaGroup& group) {
    // Each of them derives the whole group, so those of a large one take turns with other work.
    for (Duration delay{}; const std::string& key : groups::WorkloadKeys(group))
      queue_.Add(key, std::exchange(delay, delay + 20ms));
  }

  // In one namespace, or in all.
  void ReviewWorkloads(const std::string& ns) {
    for (const kube::StatefulSetPtr& set : caches_.sets.All(ns)) queue_.Add(groups::KeyOf({set}));
    for (const auto& objects : caches_.operator_objects) {
      for (const profiles::OperatorObjectPtr& object : objects.All(ns)) queue_.Add(groups::KeyOf({nullptr, object}));
    }
  }

  Result<Derivation> Derive(const std::string& key) const {
    const ReadThrough cluster(view_, api_);
    Derivation derivation{groups::FindWorkload(cluster, key)};
    if (derivation.workload) derivation.groups = groups::DeriveGroups(cluster, *derivation.workload);
    if (!cluster.Outcome()) return cluster.Outcome().error();
    return derivation;
  }

  WorkQueue::Outcome Reconcile(const std::string& key) override {
    if (key.find('/') == std::string::npos) {
      ReviewWorkloads(key);
      return WorkQueue::Done();
    }
    std::vector<api::GroupPtr> others = caches_.groups.By(groups_by_workload_, key);
    const auto derivation = Derive(key);
    if (!derivation) return derivation.error();
    // What becomes of the groups of a workload that is being deleted is up to the garbage collector.
    if (derivation->workload && derivation->workload->Object().deleting) return WorkQueue::Done();
    // Nothing can be created in a namespace that is being deleted, and a finalizer may keep it for long.
    if (const auto ns = view_.Get(kube::kNamespaces, "", kube::SplitKey(key).first); ns && ns->deleting)
      return WorkQueue::Done();

    if (derivation->workload) WarnOfSlips(view_, *derivation->workload, events_);

    std::optional<Duration> again;
    for (const groups::DerivedGroup& derived : derivation->groups) {
      WorkQueue::Outcome ensured = HandOn(derived, key) ? WorkQueue::Done() : Ensure(derived);
      if (!ensured) return ensured;
      again = std::max(again, *ensured);
      std::erase_if(others, [&](const api::GroupPtr& group) { return group->name == derived.wanted.name; });
    }
    for (const api::GroupPtr& group : others) {
      WorkQueue::Outcome retired = Retire(*group);
      if (!retired) return retired;
      again = std::max(again, *retired);
    }
    return again;
  }

  // A group of several workloads is written under the key of the first, so that their changes share one write. The
  // larger it is, the longer it gathers them. False if that key is this one.
  bool HandOn(const groups::DerivedGroup& derived, const std::string& key) {
    const auto first =
        std::ranges::find(derived.owners, false, [](const groups::Workload& owner) { return owner.Object().deleting; });
    if (first == derived.owners.end() || groups::KeyOf(*first) == key) return false;
    queue_.Add(groups::KeyOf(*first), std::ssize(derived.owners) * 5ms);
    return true;
  }

  WorkQueue::Outcome Ensure(const groups::DerivedGroup& derived) {
    const api::ReplicaGroup& wanted = derived.wanted;
    const groups::Workload& first = derived.owners.front();
    WarnOfAnnotations(derived);
    // Nothing tells us when the last pod of a deleted StatefulSet has gone.
    const std::optional<Duration> again =
        wanted.StatefulSets().size() > derived.owners.size() ? std::optional(5s) : std::nullopt;
    if (derived.stored && groups::UpToDate(*derived.stored, wanted)) return again;

    Json json = Json::object();
    const kube::ObjectRef ref{kube::kReplicaGroups, wanted.ns, wanted.name};
    if (derived.stored) {
      const auto current = api_.Get(ref);
      if (!current) return current.error();
      // Whether it may be changed was decided on the cached spec.
      if ((*current)["metadata"]["generation"].Int() != derived.stored->generation) return 100ms;
      json = ToJson(current->Root());
    }
    WriteOurs(json, derived);
    const Status written =
        derived.stored ? api_.Put(ref, Dump(json)) : api_.Post({kube::kReplicaGroups, wanted.ns}, Dump(json));
    if (!written && !written.error().Conflict())
      events_.Warning(first.Kind(), first.Object(), "GroupNotMade", written.error().message);
    if (!written) return written.error();
    if (derived.stored && groups::WorkloadKeys(*derived.stored) == groups::WorkloadKeys(wanted)) return again;
    const bool was_joined = derived.stored && derived.stored->owner_uids.size() > 1;
    const std::vector<std::string> told = was_joined ? derived.stored->owner_uids : std::vector<std::string>();
    const std::string joined =
        wanted.StatefulSets().size() > 1 ? ", for the StatefulSets " + JoinSome(wanted.StatefulSets()) : "";
    for (const groups::Workload& owner : derived.owners) {
      if (std::ranges::count(told, owner.Object().uid) > 0) continue;
      events_.Normal(
          owner.Kind(), owner.Object(), "GroupMade",
          fmt::format("made ReplicaGroup {} with the {} profile{}", wanted.name, wanted.spec.profile, joined));
    }
    return again;
  }

  // For an automatic group that one of its workloads no longer calls for.
  WorkQueue::Outcome Retire(const api::ReplicaGroup& group) {
    bool has_workload = false;
    std::vector<groups::DerivedGroup> successors;
    for (const std::string& key : groups::WorkloadKeys(group)) {
      const auto derivation = Derive(key);
      if (!derivation) return derivation.error();
      has_workload = has_workload || derivation->workload;
      for (const groups::DerivedGroup& derived : derivation->groups) {
        if (derived.wanted.name == group.name) return Ensure(derived);
        if (derived.owners.front().set) successors.push_back(derived);
      }
    }
    // After `kubectl delete --cascade=orphan` the pods run on, and the group waits for the workload's return.
    if (!has_workload && group.owner_uids.empty()) return WorkQueue::Done();
    if (!successors.empty() && group.Edited()) {
      if (const Status kept = KeepBeside(group, successors.front().wanted); !kept) return kept.error();
      return WorkQueue::Done();
    }
    const auto in_place = [](const groups::DerivedGroup& each) {
      return each.stored && groups::UpToDate(*each.stored, each.wanted);
    };
    if (!std::ranges::all_of(successors, in_place) || (!successors.empty() && !group.holds.empty())) return 200ms;

    const Json options{{"preconditions", {{"resourceVersion", group.resource_version}}}};
    const Status deleted = api_.Delete({kube::kReplicaGroups, group.ns, group.name}, Dump(options));
    if (!deleted && !deleted.error().NotFound()) return deleted.error();
    return WorkQueue::Done();
  }

  Status KeepBeside(const api::ReplicaGroup& group, const api::ReplicaGroup& successor) {
    events_.Warning(
        kube::kReplicaGroups, group, "GroupKept",
        fmt::format("its pods now belong to ReplicaGroup {}. This one was edited, so it is kept, and both must "
                    "allow an eviction. Move your edits there, and delete this one",
                    successor.name));
    const api::GroupSpec& spec = successor.spec;
    if (group.spec.class_name == spec.class_name && group.spec.probe.secret_name == spec.probe.secret_name) return {};
    const Json patch{
        {"spec", {{"className", spec.class_name}, {"probe", {{"secretName", api::OrNull(spec.probe.secret_name)}}}}}};
    return api_.Patch({kube::kReplicaGroups, group.ns, group.name}, Dump(patch));
  }

  void WarnOfAnnotations(const groups::DerivedGroup& derived) {
    const api::GroupSpec& spec = derived.wanted.spec;
    for (const groups::Workload& owner : derived.owners) {
      const kube::Labels& annotations = owner.Object().annotations;
      const auto warn = [&](const char* reason, const std::string& message) {
        events_.Warning(owner.Kind(), owner.Object(), reason, message);
      };
      if (const std::string_view asked = Trim(annotations.Get(api::kProfileAnnotation));
          !asked.empty() && asked != spec.profile)
        warn("ProfileIgnored", fmt::format(R"({}: "{}" is not a profile for this workload; using {})",
                                           api::kProfileAnnotation, asked, spec.profile));
      if (const auto ignore = annotations.Find(api::kIgnoreAnnotation); ignore && Trim(*ignore) != "false")
        warn("AnnotationIgnored", fmt::format(R"({}: "{}" is neither "true" nor "false", so it keeps its group)",
                                              api::kIgnoreAnnotation, *ignore));
      if (const auto own = derived.owners.size() > 1 ? groups::ClassOf(view_, owner, nullptr) : std::nullopt;
          own && !own->by_namespace && own->name != spec.class_name)
        warn("ClassIgnored", fmt::format("it names SchedulingClass {}, but shares ReplicaGroup {}, which has {}",
                                         own->name, derived.wanted.name, spec.class_name));
    }
  }

  const kube::Cache<api::ReplicaGroup>::IndexId groups_by_workload_ = caches_.groups.AddIndex(groups::WorkloadKeys);
};

}  // namespace

std::unique_ptr<Controller> MakeDiscovery(const Controller::Context& context) {
  return std::make_unique<Discovery>(context);
}

}  // namespace ballast::extender
