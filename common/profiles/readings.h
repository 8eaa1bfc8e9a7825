#pragma once

#include <functional>

#include "common/profiles/facts.h"

// Ways to make a reading that several profiles share. The first three are each a whole `describe`.
namespace ballast::profiles {

// Each Ready pod is a serving voter, and the catalogue says what they need.
void DescribeByReadiness(const Facts& facts, rules::Reading& reading);
// Health, the leader and the needs come from facts.report, and every member votes unless it says otherwise.
void DescribeByAnswers(const Facts& facts, rules::Reading& reading);
// The same for an application whose own list says who votes.
void DescribeByMemberList(const Facts& facts, rules::Reading& reading);

// Null for a member that the report does not cover.
const MemberReport* AnswerOf(const Report& report, const rules::Member& member);
// Marks a member whose answer has a problem: as unknown if that is only silence or may be an election, else as down.
void Heed(const MemberReport& answer, WallTime now, rules::Member& member);

// For writes that a majority of the voters must hold, which one without data cannot. Nothing where all have data.
std::optional<rules::Need> WriteMajority(int voters, int with_data, std::vector<std::string> names, std::string why);

// The primary must stay, or one that would be promoted. It adds nothing where any voter would do.
void NeedSuccessor(
    rules::Reading& reading,
    const std::function<bool(const rules::Member&)>& promotable_now = [](const rules::Member&) { return true; },
    std::string why = "");

}  // namespace ballast::profiles
