#include "common/profiles/round.h"

#include <fmt/core.h>

#include <algorithm>

namespace ballast::profiles {

Result<Round> Round::Of(const Facts& facts, const Members& members, std::span<const api::LoginKeys> logins) {
  constexpr std::size_t kMostAsked = 256;
  std::vector<kube::PodPtr> pods = facts.pods;
  std::erase_if(pods, [](const kube::PodPtr& pod) { return !Askable(*pod); });
  if (pods.size() > kMostAsked) return Error{fmt::format("it has more than the {} pods that Ballast asks", kMostAsked)};
  std::ranges::sort(pods, {}, [](const kube::PodPtr& pod) { return pod->name; });
  auto credentials = Credentials::Of(*facts.group, members, logins);
  if (!credentials) return credentials.error();
  return Round{std::move(pods), *std::move(credentials)};
}

Report Round::ReportOf(const std::function<MemberReport(const kube::Pod&)>& ask) const {
  std::vector<MemberReport> answers = AskEach([&](const kube::PodPtr& pod) { return ask(*pod); });
  Report report;
  for (std::size_t i = 0; i < pods.size(); ++i) {
    report.heard = report.heard || answers[i].id;
    report.members[pods[i]->uid] = std::move(answers[i]);
  }
  return report;
}

void HeedCut(const kube::Pod& one, const kube::Pod& other, Report& report) {
  MemberReport& first = report.members[one.uid];
  MemberReport& second = report.members[other.uid];
  if (&first == &second || first.problem || second.problem) return;
  (first.leads ? second : first).Miss("has lost its connection to " + (first.leads ? one : other).name);
}

Report AskInRound(const Facts& facts, const Members& members, std::span<const api::LoginKeys> logins,
                  const std::function<Report(const Round&)>& ask) {
  const auto round = Round::Of(facts, members, logins);
  if (!round) return {.unknown = round.error().message};
  Report report = ask(*round);
  if (!report.heard && !report.unknown && !round->pods.empty()) {
    const kube::Pod& first = *round->pods.front();
    report.unknown = fmt::format("{} {}. {}", first.name, report.members[first.uid].problem.value_or("is silent"),
                                 CredentialsAdvice(logins));
  }
  return report;
}

}  // namespace ballast::profiles
