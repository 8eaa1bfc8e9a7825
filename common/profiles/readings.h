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

// The primary must stay, or one that would be promoted. It adds nothing where any voter would do.
void NeedSuccessor(
    rules::Reading& reading,
    const std::function<bool(const rules::Member&)>& promotable_now = [](const rules::Member&) { return true; },
    std::string why = "");

}  // namespace ballast::profiles
