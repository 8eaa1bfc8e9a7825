#include <fmt/core.h>

#include <map>

#include "cli/audit/audit_checks.h"
#include "cli/output/shell.h"
#include "common/base/text.h"
#include "common/kube/quantity.h"

namespace ballast::cli {

void AuditClaims(const ClusterView& cluster, const GroupView& view, Findings& findings) {
  const rules::Group& group = view.group;
  const auto report = [&](std::string message, std::string fix) -> Finding& {
    return findings.emplace_back(
        Finding{Finding::Level::kWarning, "ClaimCannotGrow", group.Key(), std::move(message), std::move(fix)});
  };
  std::map<std::string, std::vector<std::string>> rigid;  // by StorageClass
  for (const rules::Member& member : group.members) {
    for (const std::string& name : member.claims) {
      const auto claim = cluster.Find<DetailedClaim>(group.ns, name);
      if (!claim || claim->volume.empty()) continue;
      const auto storage = cluster.Find<StorageClass>("", claim->storage_class);
      if (!cluster.Lacks(kube::kStorageClasses) && (!storage || !storage->expandable)) {
        rigid[storage ? storage->name : ""].push_back(name);
      } else if (claim->limit && claim->capacity >= claim->limit) {
        report(fmt::format("claim {} has reached its limit of {}", name, kube::FormatQuantity(*claim->limit)),
               "raise the limit, for example to twice as much")
            .commands = {KubectlOn(group.ns, "annotate --overwrite", "pvc", name) +
                         " resize.topolvm.io/storage_limit=" +
                         kube::FormatQuantity({std::min(claim->limit->count, INT64_MAX / 2) * 2})};
      }
    }
  }
  for (const auto& [storage_class, claims] : rigid) {
    if (storage_class.empty()) {
      report(
          fmt::format("its claims ({}) cannot grow, because they have no StorageClass that exists", JoinSome(claims)),
          "watch their free space, or rebuild the members one at a time on a class that allows expansion");
      continue;
    }
    report(fmt::format("its claims ({}) cannot grow, because StorageClass {} lacks allowVolumeExpansion",
                       JoinSome(claims), storage_class),
           "if its driver can expand volumes, allow that")
        .commands = {KubectlOn("", "patch", "storageclass", storage_class) + R"( -p '{"allowVolumeExpansion":true}')"};
  }
}

}  // namespace ballast::cli
