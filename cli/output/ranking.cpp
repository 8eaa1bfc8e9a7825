#include "cli/output/ranking.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

#include "common/base/text.h"

namespace ballast::cli {
namespace {

constexpr std::size_t kMostRepeats = 3;

// The worst first: what is down, what loses data, what one failure would stop, and what a careless drain would.
constexpr auto kUrgent = std::to_array<std::string_view>(
    {"KindMissing", "OwnerMissing", "TooFewHealthy", "ClaimTerminating", "Degraded", "Stranded", "OnlyCopy",
     "DomainTooImportant", "VolumeFull", "NoWayBack", "NoBudget", "BudgetAllowsTooMuch", "LooksLikeOneQuorum"});

// These say the same of every subject, and have the same cure.
constexpr auto kRoutine = std::to_array<std::string_view>(
    {"ClaimCannotGrow", "ExposedToPreemption", "Fragile", "GoingByReadiness", "GroupMissing", "MissedWebhook",
     "NamespaceNotEnabled", "NoBudget", "NoWebhook", "NotCovered", "NotJudged", "NotReported", "PrimariesPiledUp",
     "StaleAnswers", "WarnOnly"});

bool IsRoutine(const Finding& finding) { return std::ranges::count(kRoutine, finding.reason) > 0; }

}  // namespace

void Rank(Findings& findings) {
  std::ranges::stable_sort(findings, {}, [](const Finding& finding) {
    return std::tuple(-static_cast<int>(finding.level), finding.hunch,
                      std::ranges::find(kUrgent, finding.reason) - kUrgent.begin(), IsRoutine(finding),
                      !finding.guess.empty());
  });
}

void Fold(Findings& findings) {
  std::map<std::tuple<Level, bool, std::string>, std::vector<std::string>> repeats;
  for (const Finding& finding : findings) {
    if (IsRoutine(finding)) repeats[{finding.level, finding.hunch, finding.reason}].push_back(finding.subject);
  }
  std::erase_if(repeats, [](const auto& entry) { return entry.second.size() <= kMostRepeats; });
  Findings folded;
  for (Finding& finding : findings) {
    const auto same = repeats.find({finding.level, finding.hunch, finding.reason});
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

void FindingOptions::Declare(Flags& flags) {
  flags.Add("--strict", strict, "Exit with 3 on a warning too");
  flags.Add("--unfolded", unfolded, "List repeated advice for each group");
}

void FindingOptions::Arrange(Findings& findings) const {
  Rank(findings);
  if (!unfolded) Fold(findings);
}

bool FindingOptions::AnyFault(const Findings& findings) const {
  const Level bar = strict ? Level::kWarning : Level::kProblem;
  return std::ranges::any_of(findings, [bar](const Finding& finding) { return finding.level >= bar; });
}

}  // namespace ballast::cli
