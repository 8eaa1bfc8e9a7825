#include "common/profiles/profile.h"

#include <fmt/core.h>

#include <exception>

#include "common/api/replacement.h"

namespace ballast::profiles {
namespace {

using Reply = rules::SwitchoverReply;

// Tenants write what profiles read, so one odd object must not end the process.
Problem Failure(const Profile& profile, const std::function<void()>& call) {
  try {
    call();
    return std::nullopt;
  } catch (const std::exception& failure) {
    return fmt::format("the {} profile failed ({}), which is a fault in Ballast", profile.name, failure.what());
  }
}

Status Send(const kube::Client& api, const OperatorObject& object, const OperatorPatch& patch) {
  return api.Patch({object.kind, object.ns, object.name, patch.subresource}, patch.body, patch.type);
}

}  // namespace

ReportPtr AskMembers(const Facts& facts, const Members& members) {
  if (!AsksMembers(facts)) return nullptr;
  Report report;
  if (Problem failure = Failure(*facts.profile, [&] { report = facts.profile->probe.ask(facts, members); }))
    report.unknown = std::move(failure);
  if (report.heard || (facts.report && facts.report->answered_as == facts.profile->name))
    report.answered_as = facts.profile->name;
  for (const kube::StatefulSetPtr& set : facts.sets) {
    if (const auto replacement = api::ReplacementOn(*set)) report.answered_after = replacement->asked;
  }
  for (auto& [uid, member] : report.members) {
    const MemberReport* last = facts.report ? facts.report->Of(uid) : nullptr;
    if (last != nullptr) member.healthy_since = last->problem ? facts.now : last->healthy_since;
    member.troubled_since = last != nullptr && last->problem ? last->troubled_since : facts.now;
  }
  return std::make_shared<const Report>(std::move(report));
}

void Describe(const Profile& profile, const Facts& facts, rules::Reading& reading) {
  reading.handover.by_operator = facts.operator_object && facts.operator_object->TakesRequests();
  if (Problem failure = Failure(profile, [&] { profile.probe.describe(facts, reading); }))
    reading.unknown = std::move(failure);
}

void MeasureLag(const Facts& facts, const Members& members, rules::Group& group) {
  if (facts.profile == nullptr || !facts.profile->promote.measure) return;
  if (Problem failure = Failure(*facts.profile, [&] { facts.profile->promote.measure(facts, members, group); }))
    group.handover.unsettled = std::move(failure);
}

Reply RequestSwitchover(const Facts& facts, const rules::Member& from, const rules::Member& to, const kube::Client& api,
                        const Members& members) {
  Reply reply{Reply::Kind::kRefused, "this profile has no switchover"};
  const Problem failure = Failure(*facts.profile, [&] {
    if (const auto patch = facts.operator_object ? facts.operator_object->Request(facts, to) : std::nullopt) {
      reply = SwitchoverReplyTo(Send(api, *facts.operator_object, *patch));
    } else if (facts.profile->promote.request) {
      reply = facts.profile->promote.request(facts, members, from, to);
    }
  });
  return failure ? Reply{Reply::Kind::kUnclear, *failure} : reply;
}

Status WithdrawSwitchover(const Facts& facts, const kube::Client& api) {
  if (!facts.operator_object) return {};
  std::optional<OperatorPatch> patch;
  if (const Problem failure = Failure(*facts.profile, [&] { patch = facts.operator_object->Withdrawal(facts); }))
    return Error{*failure};
  return patch ? Send(api, *facts.operator_object, *patch) : Status();
}

Reply SwitchoverReplyTo(const Status& call) {
  if (call) return {};
  const Error& error = call.error();
  if (error.Conflict()) return {Reply::Kind::kStale, error.message};
  if (error.http_status == 401 || error.Forbidden()) return {Reply::Kind::kDenied, error.message};
  return {error.kind == Error::Kind::kDeclined ? Reply::Kind::kRefused : Reply::Kind::kUnclear, error.message};
}

}  // namespace ballast::profiles
