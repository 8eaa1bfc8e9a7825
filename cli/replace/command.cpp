#include <fmt/core.h>

#include <algorithm>

#include "cli/checks/drain_limits.h"
#include "cli/commands.h"
#include "cli/consent.h"
#include "cli/replace/rebuild.h"
#include "common/base/json.h"
#include "common/base/text.h"

namespace ballast::cli {
namespace {

struct ReplaceOptions {
  std::string pod;
  std::string node;
  Duration timeout = 1h;
  Consent consent;

  void Declare(Flags& flags) {
    flags.Add("pod", pod, "The member to rebuild");
    flags.Add("--node", node, "Every member whose volumes are tied to this node");
    flags.Add("--timeout", timeout, "For each member, until it has caught up");
    consent.Declare(flags);
  }
};

struct ReplacePlan {
  std::vector<Rebuild::Outlook> members;

  bool Safe() const {
    return std::ranges::none_of(members, [](const Rebuild::Outlook& each) { return each.refusal.has_value(); });
  }
};

void Show(const ReplacePlan& plan, Page& page) {
  if (plan.members.empty()) return page.Line({"No pod's volume is tied to this node."});
  std::vector<Row> rows;
  for (const Rebuild::Outlook& each : plan.members) {
    const char* step = each.resumed ? "goes on" : each.primary ? "switchover, then replace" : "replace";
    rows.push_back({each.ns, each.member, each.group, each.node, Join(each.claims, ","),
                    each.refusal ? Cell("refused", Tone::kBad) : Cell(step)});
  }
  page.Table({"NAMESPACE", "MEMBER", "GROUP", "NODE", "CLAIMS", "PLAN"}, rows);
  if (plan.Safe()) return;
  page.Line();
  for (const Rebuild::Outlook& each : plan.members) {
    if (each.refusal) page.Line({{kube::Key(each.ns, each.member), Tone::kStrong}, ": ", *each.refusal});
  }
  page.Line({{"It would not be safe, so nothing is changed.", Tone::kBad},
             plan.members.size() > 1 ? " The other members can be replaced by name." : ""});
}

std::string AsJson(const ReplacePlan& plan) {
  Json json{{"safe", plan.Safe()}, {"members", Json::array()}};
  for (const Rebuild::Outlook& each : plan.members) {
    Json& row =
        json["members"].emplace_back(Json{{"namespace", each.ns}, {"name", each.member}, {"claims", each.claims}});
    if (!each.group.empty()) row["group"] = each.group;
    if (!each.node.empty()) row["node"] = each.node;
    if (each.refusal) row["refusal"] = *each.refusal;
  }
  return json.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

// Whether a volume can be used on this node, which may be gone, and on no other.
bool TiedTo(const rules::Topology& topology, const kube::NodeSelector& reach, const std::string& name) {
  const auto reaches = [&](const kube::NodePtr& node) { return reach.Matches(node->name, node->labels); };
  if (reach.terms.empty()) return false;
  if (const auto id = topology.Find(name))
    return reaches(topology.Nodes()[*id]) && std::ranges::count_if(topology.Nodes(), reaches) == 1;
  const auto names_it = [&](const kube::Requirement& each) { return each.values == std::vector{name}; };
  return std::ranges::none_of(topology.Nodes(), reaches) &&
         std::ranges::any_of(reach.terms, [&](const kube::NodeSelectorTerm& term) {
           return std::ranges::any_of(term.labels, names_it) || std::ranges::any_of(term.fields, names_it);
         });
}

// By namespace and name. Those that an earlier run began come first.
using Targets = std::vector<std::pair<std::string, std::string>>;

Result<Targets> TargetsOnNode(const ClusterView& cluster, const std::string& ns, const std::string& node) {
  cluster.Prefetch({kube::kNodes, kube::kPods, kube::kStatefulSets, kube::kClaims, kube::kVolumes}, ns);
  Targets targets;
  for (const kube::StatefulSetPtr& set : cluster.All<kube::StatefulSet>(ns)) {
    if (const auto record = api::ReplacementOn(*set); record && record->leaves == node)
      targets.emplace_back(set->ns, record->member);
  }
  for (const kube::PodPtr& pod : cluster.All<kube::Pod>(ns)) {
    if ((pod->node != node && !pod->node.empty()) || !rules::DrainEvicts(*pod) ||
        pod->phase == kube::Pod::Phase::kFinished)
      continue;
    const bool tied = std::ranges::any_of(pod->claims, [&](const std::string& claim) {
      const auto reach = cluster.VolumesIn(pod->ns)(claim);
      return reach && !pod->IsEphemeral(claim) && TiedTo(*cluster.Nodes(), *reach, node);
    });
    if (tied && std::ranges::count(targets, std::pair(pod->ns, pod->name)) == 0)
      targets.emplace_back(pod->ns, pod->name);
  }
  if (targets.empty() && !cluster.Node(node))
    return Error{"there is no node " + node + ", and no volume is tied to it"};
  return targets;
}

Result<Targets> TargetByName(const ClusterView& cluster, const std::string& ns, const std::string& name) {
  const auto begun = [&](const kube::StatefulSetPtr& set) {
    const auto record = api::ReplacementOn(*set);
    return record && record->member == name;
  };
  if (!cluster.Pod(ns, name) && std::ranges::none_of(cluster.All<kube::StatefulSet>(ns), begun))
    return Error{fmt::format("there is no pod {} in the namespace {}", name, ns)};
  return Targets{{ns, name}};
}

std::string WithoutKind(const std::string& name) {
  return name.substr(name.starts_with("pod/") ? 4 : name.starts_with("node/") ? 5 : 0);
}

Result<Exit> RunReplace(const ReplaceOptions& options, Session& session) {
  if (options.pod.empty() == options.node.empty()) return session.Misused("replace needs either a pod or --node");
  if (!options.pod.empty() && session.Options().all_namespaces) return session.Misused("replace POD takes no -A");
  const std::string node = WithoutKind(options.node);
  const ClusterView cluster = session.View();
  const auto targets = node.empty() ? TargetByName(cluster, session.NamespaceOrContexts(), WithoutKind(options.pod))
                                    : TargetsOnNode(cluster, session.NamespaceOrAll(), node);
  if (!targets) return targets.error();

  std::vector<Rebuild> rebuilds;
  for (const auto& [ns, name] : *targets) rebuilds.emplace_back(ns, name, node);
  ReplacePlan plan;
  for (const Rebuild& rebuild : rebuilds) plan.members.push_back(rebuild.Foresee(cluster));
  if (auto shown = session.Print(plan, plan.Safe() ? Exit::kDone : Exit::kFoundFault);
      !shown || !plan.Safe() || options.consent.dry_run || rebuilds.empty())
    return shown;
  if (!options.consent.Given(session, "Delete these claims for good, and copy the data back from the other members?"))
    return Exit::kFailed;

  for (Rebuild& rebuild : rebuilds) {
    const Result<Obstacles> outcome = rebuild.Run(session, options.timeout);
    if (outcome && outcome->empty()) continue;
    session.Note(outcome ? outcome->front() : outcome.error().message, "Stopped");
    session.Note("run the same command to go on");
    return outcome ? Exit::kFoundFault : Exit::kFailed;
  }
  return Exit::kDone;
}

}  // namespace

Subcommand ReplaceCommand() {
  return MakeCommand("replace", "Rebuilds members on new volumes; exits with 3 if that would not be safe", RunReplace);
}

}  // namespace ballast::cli
