#include "common/profiles/readings.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "common/profiles/member_list.h"
#include "common/profiles/profile.h"

namespace ballast::profiles {
namespace {

// While one leader hands over to the next, sound members report trouble too. This outlasts an election.
constexpr Duration kElection = 15s;

// Null when the application does not list the member, or not recognisably.
const ListedMember* Locate(const std::vector<ListedMember>& list, const rules::Member& member,
                           const MemberReport* answer) {
  const auto found = std::ranges::find_if(list, [&](const ListedMember& listed) {
    if (answer != nullptr && answer->id) return listed.id == *answer->id;
    return member.pod ? IsAbout(listed, *member.pod) : GoesBy(listed, member.name);
  });
  return found == list.end() ? nullptr : &*found;
}

void AssignVotes(const Report& report, rules::Reading& reading) {
  const auto voters = std::ranges::count(*report.member_list, true, &ListedMember::votes);
  reading.actual_voters = static_cast<int>(voters);
  std::set<std::string_view> located;
  std::vector<rules::Member*> uncertain;
  for (rules::Member& member : reading.members) {
    const MemberReport* answer = AnswerOf(report, member);
    const ListedMember* listed = Locate(*report.member_list, member, answer);
    member.votes = listed != nullptr && listed->votes;
    if (member.votes) located.insert(listed->id);
    if (listed != nullptr || (answer != nullptr && !answer->votes)) continue;
    if (answer == nullptr || !answer->id) {
      uncertain.push_back(&member);
    } else {
      member.MarkUnhealthy("is not in the member list");
    }
  }
  // It may be a voter under a name that we do not recognise, and it may be none.
  for (rules::Member* member : uncertain) {
    member->votes = std::ssize(located) < voters;
    if (const MemberReport* answer = AnswerOf(report, *member); member->votes && answer != nullptr && !answer->problem)
      member->MarkUnknown("is not in the member list under any name that Ballast knows");
  }
}

void JudgeHealth(const MemberReport* answer, WallTime now, rules::Member& member) {
  // Its StatefulSet deletes it without asking, and the application may go on counting its vote.
  if (member.scaled_away) return member.MarkUnhealthy("is being scaled away");
  if (answer == nullptr) return member.MarkUnknown("has not been asked yet");
  Heed(*answer, now, member);
}

void JudgeMembers(const Facts& facts, rules::Reading& reading) {
  std::set<std::string_view> counted;
  rules::Member* leader = nullptr;
  std::optional<std::int64_t> term;
  for (rules::Member& member : reading.members) {
    const MemberReport* answer = AnswerOf(*facts.report, member);
    member.votes = member.votes && (answer == nullptr || answer->votes);
    member.joining = !member.votes && !member.scaled_away;
    JudgeHealth(answer, facts.now, member);
    if (answer != nullptr) member.shard = answer->shard;
    if (answer == nullptr || !answer->id) continue;
    member.electable = answer->electable;
    member.unfit = answer->unfit;
    member.leads_shard = answer->shard && answer->leads;
    // A healthy member has kept up with the quorum, and a leader hands over only once its successor has caught up.
    if (member.Healthy()) member.lag = answer->lag.value_or(rules::Lag());
    if (member.Healthy() && !counted.insert(*answer->id).second) member.MarkUnknown("answers as another pod's member");
    // A leader that was cut off still claims an older term.
    if (answer->term > term) leader = nullptr;
    term = std::max(term, answer->term);
    if (answer->leads && answer->term == term) leader = &member;
  }
  if (leader != nullptr) leader->primary = true;
}

}  // namespace

const MemberReport* AnswerOf(const Report& report, const rules::Member& member) {
  return member.pod ? report.Of(member.pod->uid) : nullptr;
}

void Heed(const MemberReport& answer, WallTime now, rules::Member& member) {
  if (!answer.problem) return;
  const bool in_doubt = answer.silent || (answer.id && now < answer.troubled_since + kElection);
  in_doubt ? member.MarkUnknown(*answer.problem) : member.MarkUnhealthy(*answer.problem);
}

void DescribeByReadiness(const Facts& facts, rules::Reading& reading) {
  reading.handover.unsupported =
      facts.group->spec.primary_selector
          ? "the generic profile has no way to move a primary"
          : "the generic profile has no way to move a primary, and needs spec.primarySelector to find one";
  reading.first_primary_is_a_race = facts.sets.empty() && std::ranges::none_of(facts.pods, [](const auto& pod) {
                                      return pod->Ordinal().has_value();
                                    });
  if (facts.needs == Needs::kMajority) reading.Require({});
  if (facts.needs == Needs::kNone) reading.min_healthy = {0};
  if (facts.needs == Needs::kCopies || (facts.needs == Needs::kStandbys && reading.PlannedVoters() <= 2))
    reading.min_healthy = {1};
  if (facts.needs == Needs::kShards || facts.needs == Needs::kCopies) reading.needs.push_back(rules::FewCopies(1));
}

void DescribeByAnswers(const Facts& facts, rules::Reading& reading) {
  reading.Require({});
  reading.unknown = facts.report ? facts.report->unknown : "its members have not been asked yet";
  if (reading.unknown) return;
  const Report& report = *facts.report;
  JudgeMembers(facts, reading);
  std::ranges::copy(report.needs, std::back_inserter(reading.needs));
  reading.handover.unsupported = report.no_switchover;
  if (report.min_healthy) reading.Require(*report.min_healthy);
  NeedSuccessor(reading);
}

void DescribeByMemberList(const Facts& facts, rules::Reading& reading) {
  if (facts.report && !facts.report->unknown && facts.report->member_list) AssignVotes(*facts.report, reading);
  DescribeByAnswers(facts, reading);
}

std::optional<rules::Need> WriteMajority(int voters, int with_data, std::vector<std::string> names, std::string why) {
  if (with_data >= voters) return std::nullopt;
  std::ranges::sort(names);
  const int spare = std::max(0, with_data - (voters / 2 + 1));
  return rules::Need{
      rules::Need::Kind::kWrites, "a majority write", std::move(names), with_data, spare, std::move(why)};
}

void NeedSuccessor(rules::Reading& reading, const std::function<bool(const rules::Member&)>& promotable_now,
                   std::string why) {
  rules::Need need{rules::Need::Kind::kSuccessor, "a primary or a successor", std::vector<std::string>()};
  int passed_over = 0;
  for (const rules::Member& member : reading.members) {
    if (!member.votes && !member.primary) continue;
    const bool electable = member.primary || member.electable;
    // One that is only behind still counts towards the size, so the group is not taken for one that has no successor.
    need.size += electable ? 1 : 0;
    if (member.primary || (electable && promotable_now(member))) {
      need.members->push_back(member.name);
    } else {
      ++passed_over;
    }
  }
  if (passed_over == 0 || need.size == 0) return;
  std::ranges::sort(*need.members);
  // A voter whose pod is away may be electable too.
  need.size += std::max(0, reading.desired_voters.value_or(0) - static_cast<int>(reading.members.size()));
  need.spare = need.size - 1;
  need.why = std::move(why);
  reading.needs.push_back(std::move(need));
}

}  // namespace ballast::profiles
