#include "common/rules/operations/demands.h"

#include <algorithm>

#include "common/base/json_view.h"
#include "common/kube/object.h"
#include "common/kube/quantity.h"

namespace ballast::rules {
namespace {

// No sum of two can overflow.
constexpr std::int64_t kLargestAmount = std::int64_t{1} << 61;
constexpr std::int64_t kOnePod = 1000;
constexpr std::string_view kRequiredTerms = "requiredDuringSchedulingIgnoredDuringExecution";

// A request that cannot be read counts as `unreadable`.
Amounts ParseAmounts(JsonView list, std::int64_t unreadable = kLargestAmount) {
  Amounts amounts;
  for (const auto& [name, value] : list.Fields()) {
    const auto amount = kube::ParseMilliQuantity(value.IsString() ? value.String() : value.Dump());
    amounts.emplace(name, amount ? std::clamp<std::int64_t>(*amount, 0, kLargestAmount) : unreadable);
  }
  return amounts;
}

Amounts RequestsOf(JsonView container, JsonView statuses, bool infeasible) {
  // In a template, a limit stands in for a request that is absent.
  Amounts amounts = ParseAmounts(container["resources"]["requests"]);
  amounts.merge(ParseAmounts(container["resources"]["limits"]));
  const JsonView status = statuses.Find("name", container["name"].Text());
  // The kubelet will never grant such a resize, so the scheduler does not count it.
  if (infeasible && status["resources"]) amounts.clear();
  Raise(amounts, ParseAmounts(status["resources"]["requests"]));
  Raise(amounts, ParseAmounts(status["allocatedResources"]));
  return amounts;
}

Amounts RequestsOf(JsonView pod) {
  const JsonView spec = pod["spec"];
  const bool infeasible = pod["status"]["conditions"].Find("type", "PodResizePending")["reason"].Text() == "Infeasible";
  Amounts running;
  Amounts starting;
  for (const JsonView container : spec["initContainers"].Items()) {
    Amounts own = RequestsOf(container, pod["status"]["initContainerStatuses"], infeasible);
    Add(own, running);
    Raise(starting, own);
    if (container["restartPolicy"].Text() == "Always") running = std::move(own);
  }
  for (const JsonView container : spec["containers"].Items())
    Add(running, RequestsOf(container, pod["status"]["containerStatuses"], infeasible));
  Raise(running, starting);
  Raise(running, ParseAmounts(spec["resources"]["requests"]));
  Add(running, ParseAmounts(spec["overhead"]));
  running["pods"] = kOnePod;
  return running;
}

std::vector<HostPort> PortsOf(JsonView spec) {
  std::vector<HostPort> ports;
  for (const char* list : {"initContainers", "containers"}) {
    for (const JsonView container : spec[list].Items()) {
      for (const JsonView port : container["ports"].Items()) {
        const std::string address = port["hostIP"].String();
        if (const std::int64_t number = port["hostPort"].Int().value_or(0); number > 0)
          ports.push_back({number, port["protocol"].String("TCP"), address == "0.0.0.0" ? "" : address});
      }
    }
  }
  return ports;
}

Result<PodTerm> ParsePodTerm(JsonView json, const std::string& ns, const kube::Labels& own_labels) {
  PodTerm term{json["topologyKey"].String(), std::nullopt, json["namespaces"].Strings()};
  for (const auto& [field, selector] :
       {std::pair("labelSelector", &term.pods), std::pair("namespaceSelector", &term.namespace_selector)}) {
    if (!json[field]) continue;
    auto parsed = kube::ParseLabelSelector(json[field]);
    if (!parsed) return parsed.error();
    *selector = *std::move(parsed);
  }
  if (term.namespaces.empty() && !term.namespace_selector) term.namespaces = {ns};
  using enum kube::Requirement::Operator;
  for (const auto& [field, op] : {std::pair("matchLabelKeys", kIn), std::pair("mismatchLabelKeys", kNotIn)}) {
    for (const std::string& key : json[field].Strings()) {
      if (term.pods && own_labels.Has(key))
        term.pods->requirements.push_back({key, op, {std::string(own_labels.Get(key))}});
    }
  }
  return term;
}

Status ReadNeighbourRules(JsonView spec, Demands& demands) {
  for (const auto& [field, terms] :
       {std::pair("podAffinity", &demands.affinity), std::pair("podAntiAffinity", &demands.anti_affinity)}) {
    auto parsed = ParsePodTerms(spec["affinity"][field][kRequiredTerms], demands.ns, demands.labels);
    if (!parsed) return parsed;
    *terms = *std::move(parsed);
  }
  for (const JsonView json : spec["topologySpreadConstraints"].Items()) {
    if (json["whenUnsatisfiable"].Text() == "ScheduleAnyway") continue;
    auto term = ParsePodTerm(json, demands.ns, demands.labels);
    if (!term) return term;
    demands.spread.push_back({*std::move(term), json["maxSkew"].Int().value_or(1), json["minDomains"].Int().value_or(1),
                              json["nodeAffinityPolicy"].Text() != "Ignore",
                              json["nodeTaintsPolicy"].Text() == "Honor"});
  }
  return kube::ParseNodeAffinity(spec["affinity"]["nodeAffinity"]);
}

void ReadVolumes(JsonView spec, Demands& demands) {
  const auto has = [&](std::string_view kind) {
    return std::ranges::any_of(spec["volumes"].Items(), [&](JsonView volume) { return volume[kind].IsObject(); });
  };
  demands.data_in_empty_dir = has("emptyDir") && !has("persistentVolumeClaim");
  for (const JsonView volume : spec["volumes"].Items()) {
    for (const auto& [kind, source] : volume.Fields()) {
      constexpr std::array kEverywhere{"name",      "emptyDir",    "configMap", "secret",
                                       "projected", "downwardAPI", "image",     "nfs"};
      if (std::ranges::count(kEverywhere, kind) > 0) continue;
      if (kind != "hostPath") ++demands.disks;
      if (kind != "persistentVolumeClaim")
        demands.unjudged =
            "has a volume of the kind " + std::string(kind) + ", which may not follow it to another node";
    }
  }
}

}  // namespace

void Add(Amounts& sum, const Amounts& more) {
  for (const auto& [name, amount] : more) sum[name] = std::min(kLargestAmount, sum[name] + amount);
}

void Raise(Amounts& amounts, const Amounts& other) {
  for (const auto& [name, amount] : other) amounts[name] = std::max(amounts[name], amount);
}

bool HostPort::Clashes(const HostPort& other) const {
  return port == other.port && protocol == other.protocol &&
         (address.empty() || other.address.empty() || address == other.address);
}

Result<std::vector<PodTerm>> ParsePodTerms(JsonView terms, const std::string& ns, const kube::Labels& own_labels) {
  std::vector<PodTerm> parsed;
  for (const JsonView json : terms.Items()) {
    auto term = ParsePodTerm(json, ns, own_labels);
    if (!term) return term.error();
    parsed.push_back(*std::move(term));
  }
  return parsed;
}

Demands ParseDemands(JsonView pod) {
  const JsonView spec = pod["spec"];
  Demands demands{pod["metadata"]["namespace"].String(), kube::ParseLabels(pod["metadata"]["labels"]), RequestsOf(pod),
                  PortsOf(spec)};
  demands.node_rules = kube::ParseNodeRules(spec);
  ReadVolumes(spec, demands);
  if (const Status read = ReadNeighbourRules(spec, demands); !read)
    demands.unjudged = "has a scheduling rule that Ballast cannot read (" + read.error().message + ")";
  if (spec["resourceClaims"].At(0)) demands.unjudged = "has resourceClaims, whose devices Ballast cannot count";
  if (spec["schedulingGates"].At(0)) demands.unjudged = "has schedulingGates, which something else must lift";
  return demands;
}

void Capacity::AddPod(const Demands& pod) {
  Add(requested, pod.requests);
  ports.insert(ports.end(), pod.ports.begin(), pod.ports.end());
  disks += pod.disks;
}

Capacity ParseCapacity(JsonView node) {
  Capacity capacity{ParseAmounts(node["status"]["allocatable"], 0)};
  for (const JsonView taint : node["spec"]["taints"].Items()) capacity.taints.push_back(kube::ParseTaint(taint));
  // Its taint follows a cordon only after a moment.
  if (node["spec"]["unschedulable"].IsTrue()) capacity.taints.push_back({"node.kubernetes.io/unschedulable"});
  return capacity;
}

void ReadDrivers(JsonView csi_node, Capacity& capacity) {
  auto& drivers = capacity.drivers.emplace();
  for (const JsonView driver : csi_node["spec"]["drivers"].Items())
    drivers[driver["name"].String()] = driver["allocatable"]["count"].Int();
}

}  // namespace ballast::rules
