#include "cli/explain/explain_answers.h"

#include <fmt/core.h>

#include <cstring>

#include "common/base/text.h"
#include "common/profiles/application.h"

namespace ballast::cli {

Findings ExplainAnswers(const GroupView& view) {
  Findings findings;
  for (const api::MemberStatus& member : view.facts.group->status.members) {
    for (const std::string& answer : member.answers) {
      findings.push_back({Finding::Level::kInfo, "Answer", kube::Key(view.group.ns, member.name),
                          fmt::format("{}: {}", member.name, answer)});
    }
  }
  return findings;
}

Result<std::string> ProfileManifest(const std::string& name) {
  std::vector<std::string> names;
  for (const auto& [known, manifest] : profiles::BuiltInManifests()) {
    // A user's profile cannot have a built-in one's name.
    if (known == name) return std::string(manifest).insert(manifest.find("name: ") + std::strlen("name: "), "my-");
    names.emplace_back(known);
  }
  return Error{fmt::format("\"{}\" is not one of the profiles that can be printed: {}", name, Join(names))};
}

}  // namespace ballast::cli
