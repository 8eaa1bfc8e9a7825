#include "agent/guard/controller.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "common/base/json.h"
#include "common/base/log.h"
#include "common/http/monitoring.h"
#include "common/kube/selectors.h"

namespace ballast::guard {
namespace {

using kube::kDeployments;

constexpr std::string_view kMemberAnnotation = "guard.ballast.dev/member";
constexpr std::string_view kSilentAnnotation = "guard.ballast.dev/silent-voters";
constexpr std::string_view kUncordonedAnnotation = "guard.ballast.dev/seen-uncordoned";

etcd::MemberId ParseId(std::string_view text) {
  etcd::MemberId id = 0;
  std::from_chars(text.begin(), text.end(), id, 16);
  return id;
}

kube::WatchOptions OneObject(const kube::Resource& kind, const ControllerOptions& options) {
  return {{.resource = kind, .ns = options.ns, .field_selector = "metadata.name=" + options.name}};
}

// Another guard, or the object's owner, came first. The next round sees what they did.
Status UnlessOvertaken(const Status& status) {
  return status || status.error().Conflict() || status.error().NotFound() ? Status() : status;
}

}  // namespace

Controller::Deployment Controller::ParseDeployment(JsonView json) {
  std::vector<std::string> terms;
  for (const auto& [key, value] : json["spec"]["template"]["spec"]["nodeSelector"].Fields()) {
    terms.push_back(fmt::format("{}={}", key, value.Text()));
  }
  return {kube::ParseObject(json), static_cast<int>(json["spec"]["replicas"].Int().value_or(1)), Join(terms, ",")};
}

Controller::Budget Controller::ParseBudget(JsonView json) {
  Budget budget{kube::ParseObject(json)};
  if (const auto minimum = json["spec"]["minAvailable"].Int()) budget.min_available = static_cast<int>(*minimum);
  return budget;
}

Controller::CachedNode Controller::ParseNode(JsonView json) {
  CachedNode node{kube::ParseObject(json, {kOverrideAnnotation})};
  node.cordoned = json["spec"]["unschedulable"].IsTrue();
  node.facts = {node.name, {node.name}, ParseTime(Trim(node.annotations.Get(kOverrideAnnotation)))};
  for (const JsonView address : json["status"]["addresses"].Items()) {
    node.facts.addresses.push_back(address["address"].String());
  }
  return node;
}

Controller::CachedPod Controller::ParsePod(JsonView json) {
  CachedPod pod{kube::ParseObject(json, {"guard.ballast.dev/"})};
  const auto label = pod.labels.Find(kReleasedLabel);
  pod.facts = {.name = pod.name,
               .node = json["spec"]["nodeName"].String(),
               .ready = kube::ConditionIsTrue(json, "Ready"),
               .release = label ? ParseRelease(*label) : Release::kNone,
               .member = ParseId(pod.annotations.Get(kMemberAnnotation))};
  for (const std::string& id : Split(pod.annotations.Get(kSilentAnnotation), ',')) {
    pod.facts.silent.push_back(ParseId(id));
  }
  const std::string_view phase = json["status"]["phase"].Text();
  pod.live = !pod.deleting && !pod.facts.node.empty() && phase != "Failed" && phase != "Succeeded";
  return pod;
}

Result<std::unique_ptr<Controller>> Controller::Start(const kube::Client& api, ControllerOptions options,
                                                      const Surveyor& surveyor) {
  const auto deployment = api.Get({kDeployments, options.ns, options.name});
  if (!deployment) return deployment.error().Within("cannot read the guards' Deployment");
  const auto selector = kube::ParseLabelSelector((*deployment)["spec"]["selector"]);
  if (!selector) return selector.error();
  std::string node_selector = ParseDeployment(deployment->Root()).node_selector;
  if (node_selector.empty()) {
    return Error{fmt::format("the Deployment {} needs a nodeSelector for the nodes that run etcd", options.name)};
  }
  return std::unique_ptr<Controller>(
      new Controller(api, std::move(options), surveyor, selector->ToString(), std::move(node_selector)));
}

Controller::Controller(const kube::Client& api, ControllerOptions options, const Surveyor& surveyor,
                       const std::string& pod_selector, std::string node_selector)
    : api_(api),
      options_(std::move(options)),
      surveyor_(surveyor),
      node_selector_(std::move(node_selector)),
      deployments_(api, OneObject(kDeployments, options_), ParseDeployment),
      budgets_(api, OneObject(kube::kBudgets, options_), ParseBudget),
      nodes_(api, {{kube::kNodes, "", node_selector_}}, ParseNode),
      pods_(api, {{kube::kPods, options_.ns, pod_selector}}, ParsePod),
      queue_("guard", [this](const std::string&) { return Reconcile(); }) {
  deployments_.Start();
  budgets_.Start();
  nodes_.Start();
  pods_.Start();
  queue_.Start(1);
}

Status Controller::ViewHealth() const {
  for (const kube::Store* store :
       std::initializer_list<const kube::Store*>{&deployments_, &budgets_, &nodes_, &pods_}) {
    if (Status health = store->Health(); !health) return health;
  }
  return {};
}

Status Controller::Judge(const Survey& survey) const {
  if (Status view = ViewHealth(); survey.health && !view) return view;
  const auto budget = budgets_.Get(options_.ns, options_.name);
  if (survey.health && !budget) return Error{fmt::format("the PodDisruptionBudget {} is missing", options_.name)};
  return Readiness({.member = survey.health,
                    .healthy_for = survey.healthy_for,
                    .settle = options_.settle,
                    .required = RequiredGuards(static_cast<int>(survey.voters.size()), options_.allow_fragile_drain),
                    .min_available = budget ? budget->min_available : std::nullopt,
                    .seen_uncordoned = seen_uncordoned_});
}

ControlPlane Controller::Gather(const Survey& survey) const {
  ControlPlane plane{.voters = survey.voters, .allow_fragile_drain = options_.allow_fragile_drain};
  for (const auto& node : nodes_.All()) plane.nodes.push_back(node->facts);
  for (const auto& pod : pods_.All()) {
    if (pod->live) plane.guards.push_back(pod->facts);
  }
  return plane;
}

// It runs after each survey and never on a change, so guards that briefly disagree cannot chase each other's writes.
// Nor does it back off: the budget must rise within a round of the API server's return.
WorkQueue::Outcome Controller::Reconcile() {
  if (!ViewHealth()) return WorkQueue::Done();  // the caches log their own troubles
  Status outcome;
  const auto attempt = [&outcome](const Status& step) {
    if (outcome) outcome = UnlessOvertaken(step);
  };
  if (const auto deployment = deployments_.Get(options_.ns, options_.name)) {
    const Survey survey = surveyor_.Latest();
    // With another selector we would see the wrong nodes. The rollout is about to replace this pod.
    if (deployment->node_selector == node_selector_) {
      const ControlPlane plane = Gather(survey);
      attempt(KeepBudget(plane));
      for (const Pod& guard : plane.guards) attempt(KeepGuard(plane, guard));
      attempt(KeepReplicas(plane, *deployment));
    }
    attempt(Publish(survey));
  }
  const Problem problem = outcome ? Problem() : outcome.error().message;
  if (std::exchange(logged_problem_, problem) != problem && problem) {
    log::Warn("cannot keep the guards in step", {{"cause", *problem}});
  }
  return WorkQueue::Done();
}

// The figure rises at once. It falls only after a wait, since the budget's controller may still count a guard that
// we already see as gone.
Status Controller::KeepBudget(const ControlPlane& plane) {
  const auto budget = budgets_.Get(options_.ns, options_.name);
  const std::optional<int> wanted = MinAvailable(plane);
  if (!budget || !wanted || wanted >= budget->min_available) {
    too_high_since_.reset();
  } else if (!too_high_since_) {
    too_high_since_ = MonoNow();
  }
  if (!budget || !wanted || wanted == budget->min_available) return {};
  if (too_high_since_ && MonoNow() - *too_high_since_ < options_.settle) return {};

  const Status patched = api_.Patch(
      {kube::kBudgets, options_.ns, options_.name},
      Dump({{"metadata", {{"resourceVersion", budget->resource_version}}}, {"spec", {{"minAvailable", *wanted}}}}));
  if (patched) {
    log::Info("set the budget",
              {{"minAvailable", std::to_string(*wanted)}, {"voters", std::to_string(plane.voters.size())}});
  }
  return patched;
}

Status Controller::KeepGuard(const ControlPlane& plane, const Pod& guard) const {
  const kube::ObjectRef target{kube::kPods, options_.ns, guard.name};
  if (IsStray(plane, guard)) {
    // The pods' cache can be ahead of the nodes'.
    bool listed = false;
    const auto list = api_.List({kube::kNodes, "", node_selector_, "metadata.name=" + guard.node, true},
                                [&listed](JsonView) { listed = true; });
    if (!list || listed) return list;
    log::Info("removing the guard of a node that has left the control plane", {{"node", guard.node}});
    return api_.Delete(target);
  }
  const Release release = ReleaseOf(plane, guard, WallNow());
  if (release == guard.release) return {};
  const bool held = release == Release::kNone;
  log::Info(held ? "putting a guard under the budget" : "taking a guard out of the budget",
            {{"node", guard.node}, {"reason", Name(held ? guard.release : release)}});
  Json patch;
  patch["metadata"]["labels"][std::string(kReleasedLabel)] = held ? Json() : Json(Name(release));
  return api_.Patch(target, Dump(patch));
}

Status Controller::KeepReplicas(const ControlPlane& plane, const Deployment& deployment) const {
  const int replicas = Replicas(plane);
  if (replicas == deployment.replicas) return {};
  const Status patched = api_.Patch(
      {kDeployments, options_.ns, options_.name, "scale"},
      Dump({{"metadata", {{"resourceVersion", deployment.resource_version}}}, {"spec", {{"replicas", replicas}}}}));
  if (patched) log::Info("scaled the guards", {{"replicas", std::to_string(replicas)}});
  return patched;
}

// Tells the other guards, people, and this pod's next container what this guard knows.
Status Controller::Publish(const Survey& survey) {
  const auto pod = pods_.Get(options_.ns, options_.pod_name);
  if (!pod) return Error{fmt::format("the Deployment {} has no pod {}", options_.name, options_.pod_name)};
  const auto node = nodes_.Get(pod->facts.node);
  if (pod->annotations.Has(kUncordonedAnnotation) || (node && !node->cordoned)) seen_uncordoned_ = true;

  std::vector<std::string> silent_ids;
  std::vector<std::string> silent_names;
  for (const Voter& voter : survey.voters) {
    if (voter.answers) continue;
    silent_ids.push_back(etcd::FormatId(voter.id));
    silent_names.push_back(voter.name.empty() ? silent_ids.back() : voter.name);
  }
  const Status ready = Judge(survey);
  std::string state = ready ? fmt::format("a healthy voter, one of {}", survey.voters.size()) : ready.error().message;
  if (!silent_names.empty()) state += "; no answer from " + Join(silent_names);
  if (ready && survey.voters.size() == 2 && !options_.allow_fragile_drain) {
    state += "; neither can be spared, see guard.allowFragileDrain";
  }
  if (std::exchange(logged_state_, state) != state) log::Info(ready ? "ready" : "not ready", {{"state", state}});

  Json changes;
  const auto set = [&](std::string_view key, const std::string& value) {
    if (pod->annotations.Get(key) != value) changes[std::string(key)] = value.empty() ? Json() : Json(value);
  };
  set(kStateAnnotation, state);
  set(kSilentAnnotation, Join(silent_ids, ","));
  if (survey.member != 0) set(kMemberAnnotation, etcd::FormatId(survey.member));
  if (seen_uncordoned_) set(kUncordonedAnnotation, "true");
  if (changes.empty()) return {};
  return api_.Patch({kube::kPods, options_.ns, options_.pod_name}, Dump({{"metadata", {{"annotations", changes}}}}));
}

std::vector<prometheus::MetricFamily> Controller::Metrics() const {
  const Survey survey = surveyor_.Latest();
  std::vector<prometheus::MetricFamily> families;
  const auto add = [&families](const char* name, const char* help, auto value) {
    http::AddSample(families.emplace_back(http::Gauges(name, help)), {}, static_cast<double>(value));
  };
  add("ballast_guard_ready", "Whether this guard stands for a healthy etcd voter.", Judge(survey) ? 1 : 0);
  if (!survey.voters.empty()) {
    add("ballast_guard_voters", "Voters in etcd's member list.", survey.voters.size());
    add("ballast_guard_voters_silent", "Voters that do not answer this guard, or have no leader.",
        std::ranges::count(survey.voters, false, &Voter::answers));
  }
  return families;
}

}  // namespace ballast::guard
