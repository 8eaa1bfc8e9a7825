#include "common/rules/quorum/verdict.h"

#include <array>

namespace ballast::rules {

std::string_view Name(Reason reason) {
  // In the order of Reason.
  constexpr auto kNames = std::to_array<std::string_view>({"GroupMissing",
                                                           "ClassUnusable",
                                                           "GroupUnusable",
                                                           "StateUnknown",
                                                           "DomainFull",
                                                           "SiblingInFlight",
                                                           "TopologyLabelMissing",
                                                           "NodeUnknown",
                                                           "OutsideClass",
                                                           "SizeUnknown",
                                                           "QuorumWouldBeLost",
                                                           "MaxUnavailableReached",
                                                           "OtherDomainUnavailable",
                                                           "Fragile",
                                                           "NoSuccessor",
                                                           "NeededForRecovery",
                                                           "SwitchoverInProgress",
                                                           "BudgetWouldRefuse",
                                                           "OfferNotTaken",
                                                           "NoWayBack",
                                                           "ApplicationObjects",
                                                           "ShardWouldBeLost",
                                                           "LastCopy"});
  static_assert(kNames.size() == static_cast<std::size_t>(Reason::kLastCopy) + 1);
  return kNames.at(static_cast<std::size_t>(reason));
}

}  // namespace ballast::rules
