#include "extender/scheduler/protocol.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>

namespace ballast::extender {
namespace {

// Go's decoder ignores the case of keys, and schedulers have sent both.
JsonView Field(JsonView object, std::string_view name) {
  for (const auto& [key, value] : object.Fields()) {
    if (std::ranges::equal(key, name, {}, absl::ascii_tolower, absl::ascii_tolower)) return value;
  }
  return {};
}

Result<kube::PodPtr> ReadPod(const JsonDocument& document) {
  kube::Pod pod = kube::ParsePod(Field(document.Root(), "Pod"));
  if (pod.name.empty()) return Error{"the request needs a Pod with metadata.name"};
  if (pod.ns.empty()) pod.ns = "default";
  // Offers are kept by UID. The scheduler always sends one; a person trying the route out may not.
  if (pod.uid.empty()) pod.uid = pod.Key();
  return std::make_shared<const kube::Pod>(std::move(pod));
}

// Starts the next item of a list or an object.
void Separate(std::string& json) {
  if (json.back() != '[' && json.back() != '{') json += ',';
}

}  // namespace

bool NodesRequest::PodHasPreferences() const {
  const JsonView spec = Field(document.Root(), "Pod")["spec"];
  const auto prefers = [](const auto& kind) {
    return static_cast<bool>(kind.second["preferredDuringSchedulingIgnoredDuringExecution"].At(0));
  };
  return std::ranges::any_of(spec["affinity"].Fields(), prefers) ||
         spec["topologySpreadConstraints"].Find("whenUnsatisfiable", "ScheduleAnyway");
}

bool NodesRequest::PodIsInGang() const {
  const JsonView json = Field(document.Root(), "Pod");
  return json["spec"]["schedulingGroup"] || json["spec"]["workloadRef"] ||
         json["metadata"]["labels"]["scheduling.x-k8s.io/pod-group"];
}

Result<NodesRequest> ParseNodesRequest(std::string_view body) {
  auto document = JsonDocument::Parse(body);
  if (!document) return document.error();
  auto pod = ReadPod(*document);
  if (!pod) return pod.error();
  NodesRequest request{*std::move(document), *std::move(pod)};

  if (const JsonView names = Field(request.document.Root(), "NodeNames")) {
    request.names = names.Texts();
    if (!names.IsArray() || names.At(request.names.size())) return Error{"NodeNames must be a list of strings"};
    return request;
  }
  const JsonView nodes = Field(request.document.Root(), "Nodes");
  if (!nodes.IsObject() || (nodes["items"] && !nodes["items"].IsArray()))
    return Error{"the request needs NodeNames, or Nodes with items"};
  request.whole_nodes = nodes["items"].Items();
  for (const JsonView node : *request.whole_nodes) {
    request.names.push_back(node["metadata"]["name"].Text());
    if (request.names.back().empty()) return Error{"an item of Nodes has no metadata.name"};
  }
  return request;
}

Result<PreemptRequest> ParsePreemptRequest(std::string_view body) {
  const auto document = JsonDocument::Parse(body);
  if (!document) return document.error();
  auto pod = ReadPod(*document);
  if (!pod) return pod.error();
  JsonView nodes = Field(document->Root(), "NodeNameToMetaVictims");
  if (!nodes) nodes = Field(document->Root(), "NodeNameToVictims");
  if (!nodes.IsObject()) return Error{"the request needs NodeNameToMetaVictims or NodeNameToVictims"};

  PreemptRequest request{*std::move(pod)};
  for (const auto& [node, victims] : nodes.Fields()) {
    PreemptRequest::Candidate candidate{std::string(node), {}, Field(victims, "NumPDBViolations").Int().value_or(0)};
    for (const JsonView victim : Field(victims, "Pods").Items()) {
      candidate.victim_uids.push_back(Field(victim, "UID").String(victim["metadata"]["uid"].Text()));
      if (candidate.victim_uids.back().empty()) return Error{fmt::format("a victim on {} has no UID", node)};
    }
    request.candidates.push_back(std::move(candidate));
  }
  return request;
}

std::string FilterReply(const NodesRequest& request, const Filtered& filtered) {
  std::vector<std::string> reasons(filtered.refusals.size(), ":");
  for (std::size_t i = 0; i < reasons.size(); ++i) AppendQuoted(reasons[i], filtered.refusals[i].message);

  std::string json = request.whole_nodes ? R"({"Nodes":{"items":[)" : R"({"NodeNames":[)";
  for (std::size_t i = 0; i < request.names.size(); ++i) {
    if (filtered.outcomes[i] != Filtered::kPasses) continue;
    Separate(json);
    if (request.whole_nodes) {
      json += (*request.whole_nodes)[i].Dump();
    } else {
      AppendQuoted(json, request.names[i]);
    }
  }
  // Preempting other pods changes none of our refusals, which is what "unresolvable" tells the scheduler.
  json.append(request.whole_nodes ? "]}" : "]").append(R"(,"FailedAndUnresolvableNodes":{)");
  for (std::size_t i = 0; i < request.names.size(); ++i) {
    if (filtered.outcomes[i] < 0) continue;
    Separate(json);
    AppendQuoted(json, request.names[i]);
    json += reasons[filtered.outcomes[i]];
  }
  return json + "}}";
}

std::string PrioritizeReply(const NodesRequest& request, std::span<const int> scores) {
  std::string json = "[";
  for (std::size_t i = 0; i < scores.size(); ++i) {
    if (scores[i] == 0) continue;
    Separate(json);
    json += R"({"Host":)";
    AppendQuoted(json, request.names[i]);
    json.append(R"(,"Score":)").append(std::to_string(scores[i])).push_back('}');
  }
  return json + "]";
}

std::string PreemptReply(std::span<const PreemptRequest::Candidate> kept) {
  std::string json = R"({"NodeNameToMetaVictims":{)";
  for (const PreemptRequest::Candidate& candidate : kept) {
    Separate(json);
    AppendQuoted(json, candidate.node);
    json += R"(:{"Pods":[)";
    for (const std::string& uid : candidate.victim_uids) {
      Separate(json);
      json += R"({"UID":)";
      AppendQuoted(json, uid);
      json += '}';
    }
    json += fmt::format(R"(],"NumPDBViolations":{}}})", candidate.budget_violations);
  }
  return json + "}}";
}

}  // namespace ballast::extender
