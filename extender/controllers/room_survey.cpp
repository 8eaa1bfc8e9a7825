#include "extender/controllers/room_survey.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/api/names.h"
#include "common/base/clock.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "common/rules/quorum/placement/keep_apart.h"
#include "common/rules/quorum/placement/way_back.h"
#include "extender/admission/pod_patch.h"

namespace ballast::extender {
namespace {

constexpr kube::Resource kCsiNodes{"storage.k8s.io/v1", "csinodes", "CSINode"};
constexpr std::size_t kMostNodesRead = 8;
constexpr std::size_t kMostNodesNamed = 3;

// What the cache shows to be left, once the pod is there, of the scarcer of CPU and memory. It only orders the reads.
double SpareShare(const View& view, const std::string& name, const kube::Pod& pod) {
  const kube::NodePtr node = view.Node(name);
  if (!node) return -1;
  auto cpu = static_cast<double>(node->allocatable.milli_cpu - pod.requests.milli_cpu);
  auto memory = static_cast<double>(node->allocatable.memory.count - pod.requests.memory.count);
  for (const kube::PodPtr& other : view.Cached().pods.By(view.Cached().pods_by_node, name)) {
    if (other->phase == kube::Pod::Phase::kFinished) continue;
    cpu -= static_cast<double>(other->requests.milli_cpu);
    memory -= static_cast<double>(other->requests.memory.count);
  }
  return std::min(cpu / static_cast<double>(node->allocatable.milli_cpu + 1),
                  memory / static_cast<double>(node->allocatable.memory.count + 1));
}

// Older drivers tie a volume to its zone by a label alone, and the scheduler heeds that.
void HeedZoneLabels(JsonView volume, kube::NodeSelector& required) {
  for (const std::string name : {"zone", "region"}) {
    const JsonView labels = volume["metadata"]["labels"];
    std::string values =
        labels["topology.kubernetes.io/" + name].String(labels["failure-domain.beta.kubernetes.io/" + name].Text());
    if (values.empty()) continue;
    if (required.terms.empty()) required.terms.emplace_back();
    for (kube::NodeSelectorTerm& term : required.terms)
      term.labels.push_back({"topology.kubernetes.io/" + name, kube::Requirement::Operator::kIn, Split(values, '_')});
  }
}

}  // namespace

rules::Room RoomSurvey::Ask(const profiles::Facts& facts, const rules::Group& group, const rules::Topology& topology,
                            const rules::RoomQuestion& question) {
  const Result<rules::Room> found = Survey(facts, group, topology, question);
  rules::Room room =
      found ? *found : rules::Room{.why_none = "room cannot be judged: " + found.error().message, .judged = false};
  const bool acts = group.scheduling_class && group.scheduling_class->repair.value_or(api::RepairPolicy()).enabled;
  const MonoTime now = MonoNow();
  const Lock lock(mutex_);
  std::erase_if(recent_, [&](const auto& entry) { return entry.second.expires <= now; });
  recent_.try_emplace(group.Key(), Answers{.expires = now + (acts ? 10s : 60s)}).first->second.rooms[question.uid] =
      room;
  return room;
}

RoomSurvey::Rooms RoomSurvey::Recent(const std::string& group) {
  const Lock lock(mutex_);
  const auto found = recent_.find(group);
  return found != recent_.end() && MonoNow() < found->second.expires ? found->second.rooms : Rooms();
}

Result<rules::Room> RoomSurvey::Survey(const profiles::Facts& facts, const rules::Group& group,
                                       const rules::Topology& topology, const rules::RoomQuestion& question) const {
  const rules::Member& member = *group.FindPod(question.uid);
  const Result<NextPod> next = Foresee(facts, group, member);
  if (!next) return next.error();
  if (const Problem& why = next->demands.unjudged)
    return rules::Room{.why_none = fmt::format("{} {}. Move it yourself", member.name, *why), .judged = false};

  std::vector<kube::PodPtr> others = view_.Cached().pods.All();
  std::erase_if(others, [&](const kube::PodPtr& pod) { return pod->uid == question.uid; });
  const rules::Neighbourhood neighbourhood(topology, next->demands, others, [this](const std::string& ns) {
    const auto object = view_.Cached().namespaces.Get(ns);
    return object ? std::optional(object->labels) : std::nullopt;
  });
  std::map<std::string, std::string> faults;  // by node
  std::vector<std::pair<double, std::string>> open;
  for (const rules::NodeId node : question.nodes) {
    const std::string& name = topology.At(node).name;
    if (Problem why = neighbourhood.Check(node)) {
      faults[name] = *std::move(why);
    } else {
      open.emplace_back(-SpareShare(view_, name, *member.pod), name);
    }
  }
  std::ranges::sort(open);
  const bool all_read = open.size() <= kMostNodesRead;
  open.resize(std::min(open.size(), kMostNodesRead));
  for (const auto& [rank, name] : open) {
    const Result<rules::Capacity> capacity = ReadNode(name, !next->drivers.empty());
    if (!capacity) return capacity.error();
    Problem why = rules::Lacks(*capacity, next->demands, next->drivers);
    if (!why) return rules::Room{name};
    faults[name] = *std::move(why);
  }
  std::vector<std::string> named;
  for (const auto& [name, why] : faults) {
    if (named.size() < kMostNodesNamed) named.push_back(fmt::format("on {}, {}", name, why));
  }
  return rules::Room{.why_none = fmt::format("{} room for {} ({}). Make room there, or add a node",
                                             all_read ? "no better node has" : "none of the emptiest better nodes has",
                                             member.name, Join(named, "; "))};
}

// The running pod shows what admission adds to the template. Its requests may have been lowered in place since.
Result<RoomSurvey::NextPod> RoomSurvey::Foresee(const profiles::Facts& facts, const rules::Group& group,
                                                const rules::Member& member) const {
  const auto pod = api_.Get({kube::kPods, group.ns, member.pod->name});
  if (!pod) return pod.error();
  const auto set = api_.Get({kube::kStatefulSets, group.ns, member.stateful_set->name});
  if (!set) return set.error();
  const auto admitted = Readmit(facts, group, member, pod->Root());
  if (!admitted) return admitted.error();

  NextPod next{rules::ParseDemands(admitted->Root())};
  const rules::Demands templated = rules::ParseDemands((*set)["spec"]["template"]);
  rules::Raise(next.demands.requests, templated.requests);
  if (templated.unjudged) next.demands.unjudged = templated.unjudged;
  // Only the pod can tell, since a template lacks the claims that its StatefulSet adds.
  if (next.demands.data_in_empty_dir)
    next.demands.unjudged = "has an emptyDir volume and no claim, so a move may discard its data";
  const std::string_view scheduler = (*admitted)["spec"]["schedulerName"].Text();
  if (scheduler != (scheduler_name_.empty() ? "default-scheduler" : scheduler_name_)) {
    next.demands.unjudged = fmt::format(
        "would be placed by {}, which does not ask Ballast and may put it back (Ballast's scheduler takes the place of "
        "the default one in namespaces with the label {}=true)",
        scheduler, api::kEnabledLabel);
  }
  if (const Status read = ReadVolumes(member, next); !read) return read.error();
  return next;
}

// As /admit/pod would: the rules of the class that the pod was made under give way to today's.
Result<JsonDocument> RoomSurvey::Readmit(const profiles::Facts& facts, const rules::Group& group,
                                         const rules::Member& member, JsonView pod) const {
  const auto ns = view_.Cached().namespaces.Get(group.ns);
  if (!ns || ns->labels.Get(api::kEnabledLabel) != "true") return JsonDocument::Parse(pod.Dump());
  const std::string own_class(api::ClassNamedBy(member.pod->annotations));
  const api::ClassPtr scheduling_class = own_class.empty() ? group.scheduling_class : view_.Class(own_class);
  const kube::LabelSelector members = view_.Profiles().SelectorsOf(facts.group->spec).at(0);
  rules::Separation separation =
      rules::Separate(*view_.Nodes(), group, rules::Successor(member), view_.VolumesIn(group.ns), members);
  const auto patch =
      PodPatch(pod, {.class_specs = scheduling_class ? scheduling_class->pod_rules : std::vector<std::string>(),
                     .siblings = members,
                     .keep_apart_by = std::move(separation.keys),
                     .scheduler_name = scheduler_name_,
                     .rivals = std::move(separation.from),
                     .may_share = separation.may_share});
  if (!patch) return patch.error();
  return JsonDocument::Parse(patch->empty() ? pod.Dump() : Dump(ToJson(pod).patch(Json::parse(*patch))));
}

Status RoomSurvey::ReadVolumes(const rules::Member& member, NextPod& next) const {
  for (const std::string& name : member.claims) {
    const auto claim = view_.Cached().claims.Get(member.pod->ns, name);
    if (!claim || claim->volume.empty() || claim->deleting) {
      next.demands.unjudged = fmt::format("mounts {}, which is not bound or is being deleted", name);
      continue;
    }
    const auto volume = api_.Get({kube::kVolumes, "", claim->volume});
    if (!volume) return volume;
    const JsonView spec = (*volume)["spec"];
    HeedZoneLabels(volume->Root(), next.demands.node_rules.required);
    if (spec["csi"]) {
      next.drivers.insert(spec["csi"]["driver"].String());
    } else if (!spec["nfs"]) {
      // A hostPath volume, for one, seems to be everywhere and is empty on every other node.
      next.demands.unjudged =
          fmt::format("mounts {}, which is neither a CSI nor an NFS volume and may not follow it", name);
    }
  }
  return {};
}

Result<rules::Capacity> RoomSurvey::ReadNode(const std::string& name, bool with_drivers) const {
  const auto node = api_.Get({kube::kNodes, "", name});
  if (!node) return node.error();
  rules::Capacity capacity = rules::ParseCapacity(node->Root());
  const auto listed =
      api_.List({kube::kPods, "", "", "spec.nodeName=" + name + ",status.phase!=Succeeded,status.phase!=Failed"},
                [&](JsonView pod) { capacity.AddPod(rules::ParseDemands(pod)); });
  if (!listed) return listed.error();
  if (!with_drivers) return capacity;
  const auto drivers = api_.Get({kCsiNodes, "", name});
  if (!drivers && !drivers.error().NotFound()) return drivers.error();
  if (drivers) rules::ReadDrivers(drivers->Root(), capacity);
  return capacity;
}

}  // namespace ballast::extender
