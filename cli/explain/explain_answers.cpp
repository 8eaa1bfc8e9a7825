#include <fmt/core.h>

#include "cli/explain/explain.h"

namespace ballast::cli {

Findings ExplainAnswers(const GroupView& view) {
  Findings findings;
  for (const api::MemberStatus& member : view.facts.group->status.members) {
    for (const std::string& answer : member.answers) {
      findings.push_back(
          {Level::kInfo, "Answer", kube::Key(view.group.ns, member.name), fmt::format("{}: {}", member.name, answer)});
    }
  }
  return findings;
}

}  // namespace ballast::cli
