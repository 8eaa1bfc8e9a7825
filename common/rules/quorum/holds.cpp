#include "common/rules/quorum/holds.h"

#include <algorithm>

namespace ballast::rules {

bool NeedsHold(const Member& member) {
  return member.pod && member.health != Health::kTerminating && member.health != Health::kSettingUp;
}

void SetHold(std::vector<api::Hold>& holds, api::Hold hold) {
  const auto binds = [](const api::Hold& each) { return each.purpose == api::Hold::Purpose::kBinding; };
  // A renewal that changed nothing would not be written, and its approval would skip the compare-and-swap.
  if (std::ranges::find(holds, hold) != holds.end()) hold.expires += 1us;
  std::erase_if(holds, [&](const api::Hold& old) { return old.uid == hold.uid && binds(old) == binds(hold); });
  holds.push_back(std::move(hold));
}

std::vector<api::Hold> OutstandingHolds(const Group& group) {
  std::vector<api::Hold> holds = group.holds;
  std::erase_if(holds, [&](const api::Hold& hold) {
    const Member* member = group.FindPod(hold.uid);
    return member == nullptr || member->pod->deleting ||
           (hold.purpose == api::Hold::Purpose::kBinding && !member->pod->node.empty());
  });
  return holds;
}

}  // namespace ballast::rules
