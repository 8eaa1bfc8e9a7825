#include "extender/groups/holds.h"

#include "common/groups/assess.h"
#include "common/rules/disruption.h"

namespace ballast::extender {

Status DecideAndHold(Ledger& ledger, const std::string& key, const Decision& decide) {
  while (true) {
    const auto stored = ledger.ReadGroup(key);
    if (!stored || !*stored) return stored;
    const auto facts = ledger.ReadFacts(*stored);
    if (!facts) return facts.error();

    rules::Group group = groups::Assess(*facts);
    const std::vector<api::Hold> before = group.holds = rules::OutstandingHolds(group);
    decide(group, facts->now);
    if (group.holds == before) return {};
    Status written = ledger.WriteHolds(**stored, group.holds);
    if (written || !written.error().Conflict() || !ledger.MayRetry()) return written;
  }
}

}  // namespace ballast::extender
