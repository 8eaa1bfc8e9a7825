#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "cli/checks/checks.h"
#include "cli/output/shell.h"
#include "common/base/text.h"
#include "common/kube/quantity.h"

namespace ballast::cli {
namespace {

// Such a volume is a whole disk or a folder. Allowing expansion would only leave resizes pending.
bool CannotExpand(const StorageClass& storage) {
  constexpr std::array kWords{"no-provisioner",   "local-path", "hostpath", "host-path",
                              "openebs.io/local", "nfs",        "efs."};
  return std::ranges::any_of(kWords,
                             [&](const char* word) { return storage.provisioner.find(word) != std::string::npos; });
}

void CheckGrowth(const ClusterView& cluster, const GroupView& view, Findings& findings) {
  const rules::Group& group = view.group;
  const auto report = [&](std::string message, std::string fix) -> Finding& {
    return findings.emplace_back(
        Finding{Level::kWarning, "ClaimCannotGrow", group.Key(), std::move(message), std::move(fix)});
  };
  std::map<std::string, std::vector<std::string>> rigid;  // by StorageClass
  bool meant_to_grow = false;
  for (const rules::Member& member : group.members) {
    for (const std::string& name : member.claims) {
      const auto claim = cluster.Find<DetailedClaim>(group.ns, name);
      if (!claim || claim->volume.empty()) continue;
      const auto storage = cluster.Find<StorageClass>("", claim->storage_class);
      if (!cluster.Lacks(kube::kStorageClasses) && (!storage || !storage->expandable)) {
        rigid[storage ? storage->name : ""].push_back(name);
        meant_to_grow |= claim->limit.has_value();
        if (!storage || CannotExpand(*storage)) continue;
      }
      if (claim->limit && claim->capacity >= claim->limit) {
        report(fmt::format("claim {} has reached its limit of {}", name, kube::FormatQuantity(*claim->limit)),
               "raise the limit, for example to twice the claim's size")
            .commands = {KubectlOn(group.ns, "annotate --overwrite", "pvc", name) +
                         " resize.topolvm.io/storage_limit=" +
                         kube::FormatQuantity({std::min(claim->capacity->count, INT64_MAX / 2) * 2})};
      }
    }
  }
  for (const auto& [name, claims] : rigid) {
    const auto storage = cluster.Find<StorageClass>("", name);
    if (storage && !CannotExpand(*storage)) {
      report(fmt::format("its claims ({}) cannot grow, because StorageClass {} lacks allowVolumeExpansion",
                         JoinSome(claims), name),
             "if its driver can expand volumes, allow that")
          .commands = {KubectlOn("", "patch", "storageclass", name) + R"( -p '{"allowVolumeExpansion":true}')"};
      continue;
    }
    report(fmt::format("its claims ({}) cannot grow, because {}", JoinSome(claims),
                       storage ? storage->provisioner + " expands no volume" : "they have no StorageClass that exists"),
           "watch their free space, or rebuild the members one at a time on a class that allows expansion")
        .level = meant_to_grow ? Level::kWarning : Level::kInfo;
  }
}

void CheckOnlyCopy(const ClusterView& cluster, const GroupView& view, Findings& findings) {
  const rules::Group& group = view.group;
  if (group.members.size() != 1 || view.facts.needs == profiles::Needs::kNone) return;
  const rules::Member& member = group.members.front();
  const auto node = DiskOf(cluster, group.ns, member.claims);
  if (!node || !StandbysBeside(cluster, view).empty()) return;
  const profiles::CatalogueNotes notes = NotesOf(view);
  Finding finding = OnlyCopy(group.Key(), member.claims, *node);
  if (notes.application.empty()) finding.guess = kNoOtherCopy;
  // Whoever runs a single node knows this.
  if (notes.application.empty() || cluster.Nodes()->Nodes().size() == 1) finding.level = Level::kWarning;
  if (notes.minor) finding.level = Level::kInfo;
  findings.push_back(std::move(finding));
}

}  // namespace

std::optional<std::string> DiskOf(const ClusterView& cluster, const std::string& ns,
                                  const std::vector<std::string>& claims) {
  for (const std::string& name : claims) {
    const auto claim = cluster.Find<kube::Claim>(ns, name);
    const auto volume = claim ? cluster.Find<kube::Volume>("", claim->volume) : nullptr;
    if (!volume) continue;
    if (auto node = cluster.Nodes()->PinnedDomain(volume->node_affinity, std::string(kube::kHostnameLabel)))
      return node;
  }
  return std::nullopt;
}

Finding OnlyCopy(std::string subject, const std::vector<std::string>& claims, const std::string& node) {
  return {Level::kProblem, "OnlyCopy", std::move(subject),
          fmt::format("its only copy of the data ({}) is on a disk of node {}, and is lost with that node",
                      JoinSome(claims), node),
          "add members, or move the data to a volume that outlives a node. Until then, keep backups, and do not "
          "replace that node"};
}

void CheckClaims(const ClusterView& cluster, const GroupView& view, Findings& findings) {
  CheckOnlyCopy(cluster, view, findings);
  CheckGrowth(cluster, view, findings);
}

}  // namespace ballast::cli
