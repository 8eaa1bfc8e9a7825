#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "cli/audit/audit.h"
#include "cli/plan/plan.h"
#include "common/base/text.h"
#include "common/profiles/built_in.h"
#include "tests/lab/await.h"
#include "tests/lab/paths.h"

namespace ballast::cli {

// A dump that a test writes object by object, and reads through the real reader. The namespace is shop, and node a1 is
// in zone a. Extra fields are flow-style YAML.
class Saved : public testing::Test {
 protected:
  struct Set {
    std::string pinned_by;  // a node label that ties each member's volume to where it runs
    std::string primary;    // the node of the pod that is labelled as such
    std::string unready;    // the node of a pod that is not Ready
    std::string metadata;
    std::string spec;
    std::string pod_spec;
    std::string image = "db";
  };

  void Add(std::string_view version, std::string_view kind, const std::string& fields) {
    yaml += fmt::format("---\n{{apiVersion: {}, kind: {}, {}}}\n", version, kind, fields);
  }

  void AddNodes(const std::string& names, const std::string& spec = {}) {
    for (const std::string& name : Split(names, ' ')) {
      Add("v1", "Node",
          fmt::format(
              "metadata: {{name: {0}, labels: {{kubernetes.io/hostname: {0}, topology.kubernetes.io/zone: {1}}}}}, "
              "spec: {{{2}}}, status: {{conditions: [{{type: Ready, status: 'True'}}]}}",
              name, name[0], spec));
    }
  }

  void AddSet(const std::string& name, const std::string& nodes) { AddSet(name, nodes, Set()); }
  // With a member on each of the nodes.
  void AddSet(const std::string& name, const std::string& nodes, const Set& set) {
    const std::vector<std::string> places = Split(nodes, ' ');
    Add("apps/v1", "StatefulSet",
        fmt::format("metadata: {{namespace: shop, name: '{0}', {1}}}, spec: {{replicas: {2}, selector: {{matchLabels: "
                    "{{app: {6}}}}}, template: {{metadata: {{labels: {{app: {6}}}}}, spec: {{containers: [{{image: "
                    "{3}}}], {4}}}}}, {5}}}",
                    name, set.metadata, places.size(), set.image, set.pod_spec, set.spec, App(name)));
    for (std::size_t i = 0; i < places.size(); ++i) {
      const std::string pod = fmt::format("{}-{}", name, i);
      const std::string& node = places[i];
      Add("v1", "Pod",
          fmt::format(
              "metadata: {{namespace: shop, name: '{0}', labels: {{app: {6}, role: {2}}}, ownerReferences: "
              "[{{apiVersion: "
              "apps/v1, kind: StatefulSet, name: '{1}', controller: true}}]}}, spec: {{nodeName: {3}, containers: "
              "[{{name: main}}], volumes: [{4}]}}, status: {{phase: Running, conditions: [{{type: Ready, status: "
              "'{5}'}}]}}",
              pod, name, node == set.primary ? "primary" : "replica", node,
              set.pinned_by.empty() ? "" : fmt::format("{{persistentVolumeClaim: {{claimName: data-{}}}}}", pod),
              node == set.unready ? "False" : "True", App(name)));
      if (!set.pinned_by.empty())
        AddVolume("data-" + pod, set.pinned_by, set.pinned_by.ends_with("zone") ? node.substr(0, 1) : node);
    }
  }

  void AddBudget(const std::string& name, const std::string& app, const std::string& spec) {
    Add("policy/v1", "PodDisruptionBudget",
        fmt::format("metadata: {{namespace: shop, name: {}}}, spec: {{selector: {{matchLabels: {{app: {}}}}}, {}}}",
                    name, app, spec));
  }

  Result<SavedCluster> Read(const std::string& text) {
    return ReadDump({folder.Write("dump", text)}, registry, progress);
  }
  AuditReport Audited() {
    ClusterView cluster(lab::Must(Read(yaml)));
    return lab::Must(Audit(cluster, ""));
  }
  Findings Found(const std::string& reason) {
    Findings findings = Audited().findings;
    std::erase_if(findings, [&](const Finding& finding) { return finding.reason != reason; });
    return findings;
  }
  Result<DrainPlan> Planned(const NodeChoice& choice = {}, int max_nodes = 0) {
    return Plan(ClusterView(lab::Must(Read(yaml))), "", choice, max_nodes);
  }

  const profiles::Registry registry = profiles::BuiltIn();
  const lab::Folder folder;
  Progress progress{false};
  std::string yaml;

 private:
  static std::string App(const std::string& name) { return kube::IsLabelValue(name) ? name : "odd"; }

  void AddVolume(const std::string& claim, const std::string& key, const std::string& value) {
    Add("v1", "PersistentVolumeClaim",
        fmt::format("metadata: {{namespace: shop, name: {0}}}, spec: {{volumeName: {0}, storageClassName: fast}}",
                    claim));
    Add("v1", "PersistentVolume",
        fmt::format(
            "metadata: {{name: {}}}, spec: {{nodeAffinity: {{required: {{nodeSelectorTerms: [{{matchExpressions: "
            "[{{key: {}, operator: In, values: [{}]}}]}}]}}}}}}",
            claim, key, value));
  }
};

}  // namespace ballast::cli
