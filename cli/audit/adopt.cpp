#include <fmt/core.h>

#include <set>

#include "cli/audit/audit.h"
#include "cli/cluster/survey.h"
#include "cli/output/shell.h"
#include "cli/output/terminal.h"
#include "common/api/names.h"

namespace ballast::cli {
namespace {

constexpr std::string_view kClassName = "warn-only";
// With fewer, no layout keeps a majority out of every zone.
constexpr std::size_t kEnoughZones = 3;

std::string ClassCommand(const rules::Topology& topology) {
  const bool zoned = topology.Along(std::string(kube::kZoneLabel)).names.size() >= kEnoughZones;
  return fmt::format(R"(kubectl apply -f - <<'EOF'
apiVersion: ballast.dev/v1alpha1
kind: SchedulingClass
metadata: {{name: {}}}
spec:
  quorum:
    topologyKeys: [{}{}]
    allowFragileDrain: true
    enforcement: Warn
EOF
)",
                     kClassName, kube::kHostnameLabel, zoned ? fmt::format(", {}", kube::kZoneLabel) : "");
}

}  // namespace

Result<std::string> AdoptionScript(const ClusterView& cluster, const std::string& ns) {
  const auto survey = SurveyCluster(cluster, ns);
  if (!survey) return survey.error();
  const std::string naming = fmt::format(" {}={}\n", api::kClassKey, kClassName);
  std::set<std::string> namespaces;
  std::set<std::string> annotations;
  for (const GroupView& view : survey->groups) {
    if (!view.assumed) continue;
    namespaces.insert(view.group.ns);
    const auto annotate = [&](const kube::Resource& kind, const kube::Object& object) {
      if (api::ClassNamedBy(object.annotations).empty())
        annotations.insert(KubectlOn(object.ns, "annotate", QualifiedName(kind), object.name) + naming);
    };
    if (view.group.scheduling_class) continue;
    if (view.facts.operator_object) {
      annotate(view.facts.operator_object->kind, *view.facts.operator_object);
    } else {
      for (const kube::StatefulSetPtr& set : view.facts.sets) annotate(kube::kStatefulSets, *set);
    }
  }
  std::string script;
  for (const Finding& gap : survey->gaps) script += "# " + Printable(gap.message) + "\n";
  if (namespaces.empty()) return script + "# Every workload has a group already.\n";
  script +=
      "# Run this once Ballast is installed. It restarts nothing, and the class refuses nothing.\n"
      "# But evictions in these namespaces then fail whenever Ballast is down.\n" +
      ClassCommand(*cluster.Nodes());
  for (const std::string& name : namespaces)
    script += KubectlOn("", "label --overwrite", "namespace", name) + fmt::format(" {}=true\n", api::kEnabledLabel);
  for (const std::string& line : annotations) script += line;
  return script;
}

}  // namespace ballast::cli
