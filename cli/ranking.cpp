#include "cli/ranking.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

#include "common/base/text.h"

namespace ballast::cli {
namespace {

constexpr std::size_t kMostRepeats = 3;

// The worst first.
constexpr auto kUrgent = std::to_array<std::string_view>({"KindMissing", "OwnerMissing", "TooFewHealthy", "Degraded",
                                                          "Stranded", "DomainTooImportant", "VolumeFull", "NoWayBack",
                                                          "BudgetAllowsTooMuch", "LooksLikeOneQuorum"});

// These say the same of every subject, and have the same cure.
constexpr auto kRoutine = std::to_array<std::string_view>(
    {"ClaimCannotGrow", "ExposedToPreemption", "Fragile", "GoingByReadiness", "GroupMissing", "MissedWebhook",
     "NamespaceNotEnabled", "NoBudget", "NoWebhook", "NotCovered", "NotReported", "PrimariesPiledUp", "WarnOnly"});

bool IsRoutine(const Finding& finding) { return std::ranges::count(kRoutine, finding.reason) > 0; }

}  // namespace

void Rank(Findings& findings) {
  std::ranges::stable_sort(findings, {}, [](const Finding& finding) {
    return std::tuple(-static_cast<int>(finding.level), std::ranges::find(kUrgent, finding.reason) - kUrgent.begin(),
                      IsRoutine(finding), !finding.guess.empty());
  });
}

void Fold(Findings& findings) {
  std::map<std::pair<Finding::Level, std::string>, std::vector<std::string>> repeats;
  for (const Finding& finding : findings) {
    if (IsRoutine(finding)) repeats[{finding.level, finding.reason}].push_back(finding.subject);
  }
  std::erase_if(repeats, [](const auto& entry) { return entry.second.size() <= kMostRepeats; });
  Findings folded;
  for (Finding& finding : findings) {
    const auto same = repeats.find({finding.level, finding.reason});
    if (same != repeats.end()) {
      if (same->second.empty()) continue;
      finding.subjects = std::exchange(same->second, {});
      finding.message += fmt::format(". The same goes for {} more: {}", finding.subjects.size() - 1,
                                     JoinSome({finding.subjects.begin() + 1, finding.subjects.end()}));
    }
    folded.push_back(std::move(finding));
  }
  findings = std::move(folded);
}

}  // namespace ballast::cli
