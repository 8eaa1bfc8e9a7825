#pragma once

#include <string>
#include <vector>

#include "common/rules/quorum/placement/placement.h"

// What a ReplicaGroup's status says about its quorum: figures, members and conditions.
namespace ballast::rules {

inline constexpr std::string_view kReadyCondition = "Ready";
inline constexpr std::string_view kQuorateCondition = "Quorate";
inline constexpr std::string_view kTolerantCondition = "DomainTolerant";
inline constexpr std::string_view kGuardedCondition = "Guarded";
inline constexpr std::string_view kDeletesCondition = "DeletesGuarded";
inline constexpr std::string_view kClaimsCondition = "ClaimsKept";
inline constexpr std::string_view kPlaceableCondition = "Placeable";
inline constexpr std::string_view kFragileCondition = "Fragile";
inline constexpr std::string_view kAdmittedCondition = "MembersAdmitted";
inline constexpr std::string_view kExpectedCondition = "MembersExpected";
inline constexpr std::string_view kConfirmedCondition = "ProfileConfirmed";
inline constexpr std::string_view kGuessedReason = "GoingByReadiness";

// Whether the API server asks one of Ballast's webhooks about a group's namespace.
enum class WebhookCoverage { kAsked, kNamespaceNotSelected, kNoWebhook, kUnknown };
struct Coverage {
  WebhookCoverage evictions = WebhookCoverage::kUnknown;
  WebhookCoverage deletes = WebhookCoverage::kUnknown;
};

api::QuorumStatus Summarise(const Topology& topology, const Group& group, const VolumeAffinities& affinity_of);

// Without times and generations, which the writer adds.
std::vector<api::Condition> QuorumConditions(const Topology& topology, const Group& group,
                                             const VolumeAffinities& affinity_of, Coverage coverage);

// The members whose pods were created without the rules of the group's class.
std::vector<std::string> MissedAdmission(const Group& group);

// Whether a new status can wait its turn: it changes no figure or need, no member's health or claims, and no condition
// but for the better.
bool IsRoutineChange(const api::ReplicaGroup& stored, api::QuorumStatus status,
                     const std::vector<api::Condition>& conditions);

}  // namespace ballast::rules
