#include "tests/unit/simulation/stepped_ledger.h"

#include "tests/unit/simulation/simulation.h"

namespace ballast::simulation {

SteppedLedger::SteppedLedger(Backend backend, const groups::Snapshot& cache, std::vector<const gate::Request*> batch)
    : backend_(std::move(backend)), batch_(std::move(batch)), thread_([this, &cache] {
        outcome_ = gate::DecideAndHold(*this, cache, batch_);
        GiveTurn(false);
      }) {
  AwaitTurn(false);
}

SteppedLedger::~SteppedLedger() {
  abandoned_ = true;
  GiveTurn(true);
  thread_.join();
}

bool SteppedLedger::Advance(Dice& dice) {
  if (!pending_.empty()) {
    const auto next = dice.Position(pending_);
    (*next)();
    pending_.erase(next);
  }
  if (pending_.empty() && !outcome_) {
    GiveTurn(true);
    AwaitTurn(false);
  }
  if (outcome_ && !*outcome_) throw Violation("an approval failed by itself: " + outcome_->error().message);
  return outcome_.has_value();
}

Result<std::vector<groups::Objects>> SteppedLedger::Read(std::span<const groups::Query> queries) {
  std::vector<groups::Objects> answers(queries.size());
  if (!Await(queries.size(), [&](std::size_t i) { answers[i] = backend_.read(queries[i]); })) return Error{"abandoned"};
  return answers;
}

Status SteppedLedger::AskMembers(std::span<profiles::Facts* const> groups) {
  const bool asked = Await(groups.size(), [&](std::size_t i) { groups[i]->report = backend_.ask(*groups[i]); });
  return asked ? Status() : Error{"abandoned"};
}

std::future<std::vector<Status>> SteppedLedger::Write(std::span<const Entry> entries) {
  const auto outcomes = std::make_shared<std::vector<Status>>(entries.size(), Error{"abandoned"});
  for (std::size_t i = 0; i < entries.size(); ++i)
    pending_.emplace_back([this, outcomes, entries, i] { (*outcomes)[i] = backend_.write(entries[i]); });
  return std::async(std::launch::deferred, [this, outcomes] {
    if (!pending_.empty()) Await(0, nullptr);
    return *outcomes;
  });
}

bool SteppedLedger::AwaitCachedAfter(const api::ReplicaGroup& group) {
  bool cached = false;
  return Await(1, [&](std::size_t) { cached = backend_.cached_after(group); }) && cached;
}

bool SteppedLedger::Await(std::size_t count, const std::function<void(std::size_t)>& call) {
  if (abandoned_) return false;
  for (std::size_t i = 0; i < count; ++i) pending_.emplace_back([&call, i] { call(i); });
  GiveTurn(false);
  AwaitTurn(true);
  return !abandoned_;
}

void SteppedLedger::GiveTurn(bool to_ledger) {
  {
    const std::lock_guard lock(mutex_);
    ledgers_turn_ = to_ledger;
  }
  turned_.notify_one();
}

void SteppedLedger::AwaitTurn(bool as_ledger) {
  std::unique_lock lock(mutex_);
  turned_.wait(lock, [&] { return ledgers_turn_ == as_ledger; });
}

}  // namespace ballast::simulation
