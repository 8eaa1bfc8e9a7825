// What approvals cost in API calls, and how they fare when each call is slow.

#include <fmt/core.h>

#include <latch>

#include "common/base/clock.h"
#include "tests/bench/extender/benchmarks.h"
#include "tests/bench/extender/seed.h"
#include "tests/bench/extender/stage.h"
#include "tests/lab/api_proxy.h"
#include "tests/lab/await.h"
#include "tests/lab/ballast.h"

namespace ballast::lab {
namespace {

class ApprovalRig {
 public:
  explicit ApprovalRig(int nodes) : stage(nodes), proxy(stage.cluster) {}

  // A group named db in a new namespace, which is returned once the extender has nothing more to do.
  std::string Prepare(int members, Duration delay) {
    std::string ns = fmt::format("run-{}", ++runs_);
    // Or one run's holds, and the status writes that clear them, would count in the next.
    extender.reset();
    EraseWorkloads(fmt::format("run-{}", runs_ - 1));
    proxy.Delay(0ms);
    stage.AddGroups({{ns, "db", members}});
    extender.emplace(stage.cluster, ExtenderOptions{.kubeconfig = proxy.Kubeconfig()}).AwaitReady();
    stage.AwaitStatus(ns);
    Await("the extender to fall quiet", [this] { return proxy.QuietFor(300ms); });
    proxy.Delay(delay);
    proxy.ForgetCalls();
    return ns;
  }

  // Under a delay, what the status controller does about a hold is still under way when the approval is answered.
  std::vector<ApiCall> FinishedCalls() const {
    const MonoTime now = MonoNow();
    std::vector<ApiCall> calls = proxy.Calls();
    std::erase_if(calls, [&](const ApiCall& call) { return call.IsHousekeeping() || call.end > now; });
    return calls;
  }

  Stage stage;
  ApiProxy proxy;
  std::optional<Extender> extender;

 private:
  int runs_ = 0;
};

void CountCalls(ApprovalRig& rig, const Plan& plan) {
  std::size_t smallest = 0;
  for (const int members : {3, plan.Scaled(100), plan.Scaled(500)}) {
    const std::string ns = rig.Prepare(members, 50ms);
    const bool allowed = rig.extender->Allows(ns, "db-0");
    const std::vector<ApiCall> calls = rig.FinishedCalls();
    if (smallest == 0) smallest = calls.size();
    fmt::print("calls: one approval with {} members, at 50 ms: {}, {} in sequence{}; with 3 members: {}\n", members,
               calls.size(), InSequence(calls), allowed ? "" : ", until it was REFUSED", smallest);
    if (calls.size() > 12) continue;
    for (const ApiCall& call : calls) {
      fmt::print("  {:4.0f} to {:4.0f} ms: {} {}\n", Seconds(call.start - calls[0].start) * 1000,
                 Seconds(call.end - calls[0].start) * 1000, call.method, call.path);
    }
  }
}

// Evicts all that the group can spare, at once.
std::string EvictSpare(ApprovalRig& rig, int members, Duration delay) {
  const std::string ns = rig.Prepare(members, delay);
  const int spare = (members - 1) / 2;
  std::vector<Status> answers(spare);
  std::latch together(spare);
  const MonoTime start = MonoNow();
  InParallel(
      spare,
      [&](int i) {
        together.arrive_and_wait();
        answers[i] = Evict(rig.stage.cluster, ns, fmt::format("db-{}", i));
      },
      spare);
  const double took = Seconds(MonoNow() - start);
  std::erase_if(answers, [](const Status& answer) { return static_cast<bool>(answer); });
  return fmt::format("{} of {} approved at the first try, in {:.2f} s and {} calls{}", spare - std::ssize(answers),
                     spare, took, rig.FinishedCalls().size(),
                     answers.empty() ? "" : " (" + answers[0].error().message + ")");
}

void CompareWithNoDelay(ApprovalRig& rig, std::string_view row, int members, Duration delay) {
  fmt::print("{}: a group of {}, at {}: {}\n", row, members, FormatDuration(delay), EvictSpare(rig, members, delay));
  fmt::print("  with no delay: {}\n", EvictSpare(rig, members, 0ms));
}

}  // namespace

void BenchApprovals(const Plan& plan) {
  // A node for each member.
  ApprovalRig rig(plan.Scaled(plan.Wants("calls") ? 500 : 100) + 2);
  if (plan.Wants("calls")) CountCalls(rig, plan);
  if (plan.Wants("burst")) CompareWithNoDelay(rig, "burst", plan.Scaled(100), 20ms);
  if (plan.Wants("slow-eviction")) CompareWithNoDelay(rig, "slow-eviction", 3, 1s);
}

}  // namespace ballast::lab
