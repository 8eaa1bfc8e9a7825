#include "cli/explain/explain_answers.h"

#include <fmt/core.h>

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
  for (const profiles::BuiltInSpec& spec : profiles::BuiltInSpecs()) {
    if (spec.name == name) {
      return fmt::format("apiVersion: {}\nkind: {}\nmetadata:\n  name: my-{}\nspec:{}",
                         api::kApplicationProfiles.api_version, api::kApplicationProfiles.kind, name, spec.yaml);
    }
    names.emplace_back(spec.name);
  }
  return Error{fmt::format("\"{}\" is not one of the profiles that can be printed: {}", name, Join(names))};
}

}  // namespace ballast::cli
