#include "common/profiles/nats/step_down.h"

#include <fmt/core.h>

#include "common/base/json.h"
#include "common/base/text.h"

namespace ballast::profiles {
namespace {

constexpr Endpoint kNatsClients{.port = 4222, .fixed_port = true, .greets = true};

// Takes the next line out of `received`. The wire limits how much is read, and for how long.
Result<std::string> ReadNatsLine(Wire& wire, std::string& received) {
  while (received.find("\r\n") == std::string::npos) {
    const auto more = wire.Read();
    if (!more) return more;
    received += *more;
  }
  std::string line = received.substr(0, received.find("\r\n"));
  received.erase(0, line.size() + 2);
  return line;
}

Status GreetNats(Wire& wire) {
  std::string received;
  const auto line = ReadNatsLine(wire, received);
  if (!line) return Error::Declined(line.error().message);
  const auto info = JsonDocument::Parse(line->starts_with("INFO ") && received.empty() ? line->substr(5) : "");
  if (!info) return Error::Declined("port 4222 does not greet as NATS does");
  if (wire.WantsTls()) return wire.StartTls();
  if ((*info)["tls_required"].IsTrue() || (*info)["tls_available"].IsTrue())
    return Error{"port 4222 speaks TLS, and the probe's Secret has no ca.crt", 403};
  return {};
}

}  // namespace

Status AskNatsToStepDown(Wire& wire, const Credentials& credentials) {
  if (const Status greeted = GreetNats(wire); !greeted) return credentials.Quote(greeted.error());
  const Login& login = credentials.UserLogin();
  const Json options{{"user", login.username},
                     {"pass", login.password},
                     {"verbose", false},
                     {"headers", true},
                     {"no_responders", true}};
  const Status sent = wire.Write(
      fmt::format("CONNECT {}\r\nSUB _INBOX.ballast 1\r\nPUB $JS.API.META.LEADER.STEPDOWN _INBOX.ballast 0\r\n\r\n",
                  Dump(options)));
  if (!sent) return credentials.Quote(sent.error());
  std::string received;
  while (true) {
    const auto line = ReadNatsLine(wire, received);
    if (!line) return credentials.Quote(line.error());
    if (line->starts_with("-ERR")) return Error{"NATS says " + credentials.Quote(*line), 403};
    if (line->starts_with("NATS/1.0 503")) return Error{"the user is not in NATS' system account", 403};
    if (!line->starts_with('{')) continue;
    const auto reply = JsonDocument::Parse(*line);
    if (reply && (*reply)["success"].IsTrue()) return {};
    return Error::Declined("NATS says " + credentials.Quote(reply ? (*reply)["error"]["description"].Text() : *line));
  }
}

Profile WithNatsStepDown(Profile by_monitoring_port) {
  Profile profile = std::move(by_monitoring_port);
  profile.probe.describe = [describe = profile.probe.describe](const Facts& facts, rules::Reading& reading) {
    describe(facts, reading);
    reading.handover.steps_down = true;
    reading.handover.unsupported.reset();
    if (facts.group->spec.probe.secret_name.empty()) {
      reading.handover.unsupported =
          "its step-down needs a user of the system account. Name a Secret in spec.probe.secretName";
    }
  };
  profile.promote.request = [ask = profile.probe.ask](const Facts& facts, const Members& members,
                                                      const rules::Member& from, const rules::Member& /*to*/) {
    const auto step_down = [&]() -> Status {
      // Any server would pass it on, and so unseat the new leader too.
      const Report report = ask(facts, members);
      if (const MemberReport* own = report.Of(from.pod->uid); own == nullptr || !own->leads)
        return Error::Declined("it no longer leads");
      const auto credentials = Credentials::Of(*facts.group, members, {});
      if (!credentials) return Error::Declined(credentials.error().message);
      if (!credentials->HasLogin()) return Error{"the probe's Secret has no username and password", 403};
      const auto wire = members.Connect(*facts.group, *from.pod, kNatsClients, 5s);
      return wire ? AskNatsToStepDown(**wire, *credentials) : Error::Declined(wire.error().message);
    };
    return SwitchoverReplyTo(step_down());
  };
  return profile;
}

}  // namespace ballast::profiles
